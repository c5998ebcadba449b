<!-- SPDX-License-Identifier: GPL-2.0-only -->
<!-- A guest of lab/host, which fills in the name and the host's CPUs. -->
<domain type='kvm'>
  <name>@name@</name>
  <memory unit='MiB'>192</memory>
  <vcpu cpuset='@cpus@'>1</vcpu>
  <os>
    <type arch='x86_64' machine='pc'>hvm</type>
    <loader type='rom'>/usr/share/qemu/qboot.rom</loader>
    <kernel>/lab/guests/kernel</kernel>
    <initrd>/lab/guests/initrd</initrd>
    <cmdline>console=ttyS0 quiet panic=-1 oops=panic mitigations=off transparent_hugepage=never cryptomgr.notests no_timer_check noreplace-smp nokaslr pci=off audit=0 lsm=capability initcall_blacklist=tracer_init_tracefs,trace_eval_init,ftrace_check_for_weak_functions</cmdline>
  </os>
  <features>
    <acpi/>
    <!-- An early exit from each interrupt makes the bug named below rarer. -->
    <apic eoi='off'/>
  </features>
  <cpu mode='host-passthrough'/>
  <!-- A bug of the emulator kills a guest now and then; see docs/dev/boot.md. -->
  <on_reboot>restart</on_reboot>
  <devices>
    <controller type='usb' model='none'/>
    <memballoon model='none'/>
    <serial type='file'>
      <source path='/var/log/libvirt/qemu/@name@-console.log'/>
    </serial>
  </devices>
</domain>
