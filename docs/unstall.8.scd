unstall(8)

; SPDX-License-Identifier: GPL-2.0-only

# NAME

unstall - find and measure the stalls that a host causes its KVM guests

# SYNOPSIS

*unstall* *check*|*top*|*record*|*report*|*wss*|*metrics*|*bench*|*compare*|*lab* [_option_...]

# DESCRIPTION

When the host reclaims, merges, moves, protects or discards guest memory, KVM
drops its mappings of that memory (EPT or NPT), and the guest stalls until they
are back. *unstall* tells whether that can happen, how much time each VM loses,
and why. It needs no patched kernel. What it cannot measure it shows as *-*,
*unknown* or _null_, never as 0.

All output is UTF-8, and unprintable bytes in a name are written as \\xNN. An
output _file_ is replaced in one step, but a pipe or a device is appended to.

Every command takes *--help* and *--version*. A _time_ is a number of seconds,
or one such as 500ms or 5m.

# COMMANDS

## unstall check

List the running VMs with their backing, memory limit, swap and CPU quota. Rank
what matters to them as *high*, *medium* or *low*, each with any command that
puts it right, its cost and how to undo it.

Then, for each kind of stall, print *exposed*, *fixed*, *not applicable* or
*unknown* with the evidence. For an exposed one, print any workaround that ends
it. The stalls that a VMM sets off come last, with advice for its authors.

At the end, say whether the patched kernel is worth it, as *report* would for the
past week. Say what would enable *wss* if it cannot run, and list what killed runs of
*bench* or *wss* have left changed. *check* changes nothing, and does not go by
the kernel's version.

*-p*, *--probe*
	Also start small VMs and test the kernel's behaviour, which finds a
	vendor's own fix. What the probe sees outranks any setting, for guests
	on anonymous memory. With NUMA balancing on it waits up to 15 seconds for
	a scan.

*-j*, *--json*
	Print JSON. In _stalls_, where there is no workaround, _workaround_, _cost_
	and _undo_ are "none", and _vmm_advice_ is for a VMM's authors. What killed
	runs have left changed is in _leftovers_.

	Each of _vms_ has _name_, _id_, _pid_, _backing_, _vcpus_, _ram_bytes_,
	_resident_bytes_, _swap_bytes_, _merged_bytes_, _memory_limit_bytes_ and
	_cpu_quota_ (in CPUs). The last two are "none" if there is no limit.
	_unknown_ says why a figure is null, and _complete_ that no VM can have been
	missed.

	Each of _concerns_, worst first, has _name_, _priority_, _vms_, _summary_
	and _evidence_, and _command_, _cost_, _undo_ and _advice_, which may be
	null. _wss_ has _method_, or else _unknown_ and _remedy_. _patched_kernel_ is as
	for *report*.

[[ *Stall*
:< *What happens*
:[ *Probed*
|  release
:  Guests refault pages that a snapshot has released
:  yes
|  protect
:  Write protection takes read access away too
:  yes
|  huge-split
:  Splitting a huge page unmaps all of it
:  yes
|  vma-split
:  Remapping one page unmaps those around it
:  yes
|  restore
:  Guests fault on each page that the host has
:  yes
|  retry
:  An invalidation restarts unrelated faults
:  as root
|  retry-lock
:  Faults that must restart queue for mmu_lock
:  as root, if patched
|  numa-scan
:  NUMA balancing unmaps pages that it leaves
:  yes
|  ksm
:  Merging unmaps pages; no kernel avoids that
:  no
|  aging-lock
:  Reclaim takes mmu_lock for each page
:  as root
|  aging-batch
:  MGLRU asks KVM about one page at a time
:  no
|  swap-in
:  A read of a swapped page counts as a write
:  no

No setting of an unpatched (stock) host ends the first seven, because the VMM (such
as QEMU) sets them off. *check* cannot see what a VMM does, so it says
*exposed* even if yours never does these things:

*release*, *protect*
	come from write protection by userfaultfd, soft-dirty bits or
	*mprotect*(2), as in QEMU's background-snapshot. Migration uses KVM's dirty
	log instead.

*huge-split*
	comes from protecting, discarding or remapping part of a transparent huge
	page. Turning huge pages off usually costs more than this stall does.

*vma-split*
	comes from a balloon that gives pages back with mmap(MAP_FIXED), and not
	with MADV_DONTNEED.

*restore*
	comes from starting a guest on memory that is already filled, as from a
	snapshot, and from the guest's return to pages that were moved or merged.

*retry*, *retry-lock*
	come from any invalidation while vCPUs fault, as with ballooning and free
	page reporting.

## unstall top [NAME|PID|PROXMOX-ID]

Show one row for each VM. For one VM, show its time by cause, a histogram of its
stalls, its share of huge mappings, its limits beside the host's pressure, and
the next step.

A terminal gets a live view: *q* quits, the arrow and page keys scroll, and the
first letter of a sort key sorts, or *o* for worst. Below 100 columns it has
RETRIES, AGED or WAITS only when sorted by it. A pipe gets plain lines that
start with the local time, and notes after *#*.

*-i*, *--interval* _time_
	The length of a sample. The default is 2 seconds.

*-1*, *--once*, *-n*, *--count* _n_
	Print one sample, or _n_, and exit.

*-s*, *--sort* _key_
	stall (the default), worst, faults, retries, invalidations, zapped, aged,
	waits, cause, name or pid.

*-j*, *--json*
	Print each sample as one line of JSON.

STALL% is the share of its vCPUs' time that the VM lost. If faults cannot be
timed it starts with *>*, and is only the wait for a CPU. WORST is the longest
wait for one page.

The other figures are per second. FAULTS counts the guest's second-stage faults, and RETRIES
those that had to start again. INVALS counts invalidations of guest memory, and
ZAPPED the pages that lost their mapping. AGED counts pages tested for recent use,
and WAITS the times that the host waited for KVM's mmu_lock.

On a stock kernel RETRIES is not known, and figures marked *~* are estimates. WAITS
then counts the invalidations that found the lock taken, and on arm64 ZAPPED is
an upper bound.

CAUSE is what cost most time: *reclaim*, *swap-in*, *first-touch*,
*copy-on-write*, *userfaultfd*, *protect*, *discard*, *dirty-log*, *memslot*,
*ksm*, *numa*, *migration*, *collapse*, *split*, *other*, *cpu-wait* or
*unexplained*. A note explains each, as does _monitoring.md_. It may also be
*none*, *unknown* or, except in JSON, *paused*.

In JSON, a sample has _time_, _seconds_, _complete_ (no VM can have been
missed), _lost_events_, _notes_ and _vms_. A VM has:

_name_, _id_, _pid_, _vmm_, _proxmox_id_, _vcpus_
	Which VM it is.

_state_, _paused_, _seconds_
	Whether it is running, new or exited; whether it is paused; and for how long
	it was measured.

_cause_, _stall_percent_, _causes_percent_, _avoidable_percent_
	The time lost: in all, by cause, and the estimated part that the patched
	kernel would remove. _stall_seconds_ has the time lost per vCPU, by cause,
	since the command first saw the VM. If kernel.kptr_restrict is 2 on a stock
	kernel, there is no estimate, and the causes that it hides are left out.

_worst_stall_seconds_, _stalls_by_length_
	The longest stall, and how many took less than 10 us, 100 us and so on up to
	1 s, or longer.

_per_second_, _causes_per_second_, _causes_pages_per_second_
	The figures; and by cause, the invalidations and the pages that they dropped.
	_totals_ and _cause_totals_ have the first two where the kernel counts them.

_inferred_, _partial_, _notes_
	The names of the figures that are estimates; whether events were lost, so that
	all figures are too low; and remarks on this VM.

_huge_percent_, _limits_, _next_step_
	These are there only if a VM is named. _limits_ has _memory_bytes_, _swap_bytes_, _memory_limit_
	(_bytes_, _used_bytes_, _file_), _cpu_quota_ (_cpus_, _file_),
	_memory_pressure_percent_, _host_available_bytes_,
	_host_memory_pressure_percent_ and _host_cpu_pressure_percent_.

## unstall record

Watch every VM until stopped, and write an entry to the journal for each episode
in which one loses time. *unstall-record.service* runs it in a sandbox. A second
*record* is refused while one runs.

*-o*, *--output* _file_
	Write the figures of *metrics* to _file_ every 10 seconds, with a counter of
	the time lost. Recording goes on if that fails.

*-i*, *--interval* _time_
	The length of a sample. The default is 1 second.

*-t*, *--threshold* _percent_
	The share of a sample whose loss begins an episode. The default is 5. A stall
	of 100 ms begins one too.

An episode has MESSAGE_ID=6c1f0b5e8d2a4f7c9b3e5a7d41c8e902, and fields whose
names are UNSTALL\_ and one of VM, ID, PID, PROXMOX_ID, VCPUS, CAUSE, BEGAN_USEC,
LENGTH_USEC, WORST_USEC, LOST_USEC and AVOIDABLE_USEC. The last two are per vCPU,
as is that of each cause, such as LOST_SWAP_IN_USEC. Other entries say when
recording starts and stops, and each hour that it goes on.

## unstall report [NAME|PID|PROXMOX-ID]

List the episodes in the journal, of all VMs or of one, and estimate how much of
their lost time the patched kernel would remove. LOST is per vCPU. The exit
status is 3 if nothing was recorded, the named VM has no episode, or faults could
not be timed.

*-S*, *--since* _when_, *-U*, *--until* _when_
	An age such as 90m or 7d; now, today or yesterday; or a local time such as
	14:30 or "2027-01-31 14:30". The default is the last 24 hours.

*-p*, *--plot* _file.svg_
	Draw the episodes of up to 40 VMs, with *gnuplot*(1).

*-j*, *--json*
	Print JSON, with _since_, _until_, _watched_seconds_, _notes_, _episodes_ and
	_patched_kernel_. An episode has _name_, _id_, _pid_, _vcpus_, _began_,
	_seconds_, _cause_, _timed_, _stall_percent_, _lost_seconds_,
	_causes_seconds_, _worst_stall_seconds_ and _avoidable_seconds_.
	_patched_kernel_ has _worth_it_ (yes, partly, no, unknown, or running if the
	host has it), _estimated_percent_ and _reason_.

## unstall wss [NAME|PID|PROXMOX-ID]

Measure how much of its RAM a VM touches. This is exact with
CONFIG_IDLE_PAGE_TRACKING. Otherwise, and for hugetlb, it is an estimate through
DAMON, which takes Linux 6.6 with CONFIG_DAMON_SYSFS and CONFIG_DAMON_VADDR, and
that nothing else uses DAMON. A terminal shows the progress.

*-a*, *--all*
	Measure every VM in the same window, and print a row for each. The exit
	status is 3 if any could not be measured.

*-w*, *--window* _time_
	How long to watch. The default is 10 seconds. If marking the pages
	takes longer, so does the window.
	With DAMON it can be 15 minutes at most.

*-r*, *--range* _start_-_end_
	Guest RAM, in hexadecimal as in /proc/_pid_/maps, instead of a guess.
	May be repeated.

*-R*, *--rate* _n_
	Age at most _n_ pages a second, over all VMs. The default is 250000. DAMON
	watches at most a quarter of _n_ pages, so a higher rate gives a smaller error.

*-j*, *--json*
	Print a line of JSON for each VM. _method_ is idle or damon, _error_bytes_
	is the error of an estimate at 95% confidence, _pages_sampled_ is the size
	of its sample, and _lower_bound_ says that NUMA balancing hides accesses.
	If _working_set_bytes_ is null, _unknown_ says why, and _remedy_ may say
	what would help.

## unstall metrics

Write one sample of *top* in Prometheus's text format.

*-o*, *--output* _file_
	Write to _file_ instead of printing.

*-i*, *--interval* _time_
	The length of the sample. The default is 5 seconds.

*-j*, *--json*
	Write the sample as JSON instead.

## unstall bench SCENARIO [--OPTION=VALUE...]

Run a small guest, disturb it, and print the median and spread of the figures
that matter most. A benchmark ends with a sentence on what they mean for this
host, taken from the worst case if there are several. A selftest ends with what
passed, failed or was skipped. *unstall bench* _scenario_ *--help* lists a
scenario's own options, and says which of the common ones below it takes.

*--all*
	Show every figure, with the names that result files and *compare --rows* use
	for it.

*--list*
	List the scenarios, and mark those that change settings of the whole host.

*--backing* _list_
	The kinds of guest memory, each of which makes a case: anon (small pages),
	thp, memfd (shared), hugetlb or all.

*--size* _size_, *--vcpus* _n_, *--repeats* _n_
	The guest's RAM, such as 512M or 1.5G, up to 252 GiB; its vCPUs, up to 256;
	and how often to measure each phase.

*--switch* _name_=0|1,...
	Set switches of a patched kernel for this run. The name *all* sets every one.

*--trace* auto|always|never
	When to count with tracepoints and kprobes. The default, auto, uses kprobes
	only while no other VM runs. always prefers both to KVM's counters.

*--force*
	Start a run that changes the whole host even beside other VMs.

*--dry-run*
	Only tell whether the run would be refused.

*--timeout* _seconds_
	Fail if one wait takes longer. The default is 300, and 20 more for each GiB
	of guest RAM.

*--restore*
	Put back what a killed run has left changed, from its journal in
	_/run/unstall_. Every run as root does this first.

*--json* _file_
	Also write a result file. With *-*, print it instead of the table.

*--records* _file_
	Read saved output of unstall-runner instead of running. It may hold many
	runs, and the option may be repeated.

*--merge*
	With *--records*, make the runs into one, in which each case appears once
	with the repeats of all. Latency curves come from the sum of the histogram
	records. Runs of different hosts, kernels or switches are refused. A run that
	failed or was cut short fails the merged one.

## unstall bench all [--OPTION=VALUE...]

Measure a reader and a writer under a snapshot, a restored guest and a guest
under reclaim, and print them in one table. It changes no setting of the host,
so it is safe beside other VMs. What the host cannot run is skipped with the
reason, and shown as not measured. Without *--json*, the result is saved as
_linux-RELEASE.json_, or under a numbered name if that exists. It takes the
options above, except *--backing*, and:

*--limit* _seconds_
	Take fewer repeats if that is needed to end in about this time. The default
	is 200.

## unstall compare A.json B.json

Print two result files side by side, with ratios if they are comparable. A failed
check or wrong bytes in either file make it fail, whichever rows are shown. Two
files of *bench all* give only the rows that it prints.

*-a*, *--all*
	Every figure, even for two files of *bench all*.

*-b*, *--brief*
	Only faults per page and p99 latency.

*-r*, *--rows* _file_
	Only the rows that _file_ names. Each line has a label, then a metric and any
	of the scenario, the phase and the case's parameters:

	Read p99 | scenario=snapshot backing=anon metric=p99_ns

*-m*, *--markdown*
	Print Markdown.

*-t*, *--tsv*
	Print a line of 12 tab-separated fields for each row, and nothing else: the
	label; for each file the figure as the table shows it, its median, minimum,
	maximum and number of repeats, all empty if it was not measured; the ratio.

*-p*, *--plot* _file.svg_
	Draw the latency percentiles, with *gnuplot*(1).

## unstall lab JOB [ARGUMENT...]

Build, apply and try out the kernel patches. This needs the package *unstall-lab*.
No job changes the running kernel or installs one. *unstall lab* _job_ *--help*
lists a job's options, and _lab.md_ has the settings, such as *BASE*.

*compare* [_arch_], *workloads* [_workload_...]
	Build a stock and a patched kernel, and compare them under emulation: with
	a snapshot and a restore, or with real programs. Unless *BASE* is set, *compare*
	takes Linux 6.12 when Debian's archive has no 7.3.

*kernel-deb*
	Build packages of a patched kernel. Read _install.md_ before you install them.
	With *LSMOD*=_/proc/modules_, it leaves out the drivers that this host does
	not use.

*apply* [*--groups* _a_,_b_] _tree_
	Apply the patches, or some groups of them, to a Linux tree.

*group* *list*|*patches*|*letter*
	Print the groups of patches, their files, or a cover letter.

*setup*, *fetch*, *kernel*, *boot*
	The steps of *compare*: install packages, fetch Linux, build a kernel,
	and run commands in an emulated host.

*host* [_option_...] [*--* _command_...]
	Boot an emulated Debian with two libvirt guests, and run each _command_ or
	give a shell.

	*--kernel* _kernel_
		Debian's 6.1, 6.12 (the default) or 7.3, patched, or a directory from
		*lab kernel*.

	*--arch* _arch_
		x86_64 (the default), or arm64, which has no libvirt.

	*--no-guests*
		Start no guests.

	*--cpus* _n_, *--memory* _size_, *--swap* _size_, *--numa*
		The machine. It has 2 CPUs, 2G, no swap and one node by default.

	*--icount*
		Give it one CPU, on which a nanosecond is one instruction.

	*--append* _arguments_
		More kernel arguments.

	*--add* _file_[:_path_]
		Copy a file or directory in, by default to /bin.

	*--timeout* _seconds_
		How long the commands may take. The default is 1800.

	*--out* _directory_
		Keep the results there and print nothing.

# PRIVILEGES

*check* and *compare* need none. *check --probe* needs /dev/kvm, and root for some
tests; it says what it could not probe.
Only root can see the size and backing of a VM's RAM, and whether DAMON is free.

*top*, *record* and *metrics* need root, with debugfs and CAP_SYS_PTRACE. To time
faults they need x86-64 or arm64, a kernel with BTF, the host's pid namespace and
CAP_SYS_ADMIN, and on a stock kernel CAP_SYSLOG. That works under lockdown, except with lockdown=confidentiality.

*report*, and *check* for its estimate, need to read the system's journal, as root
and the group systemd-journal can.

*wss* needs root, with CAP_SYS_ADMIN and CAP_SYS_PTRACE.

*bench* needs /dev/kvm, and root for tracing and host settings. For userfaultfd it
needs root or access to /dev/userfaultfd.

*lab* needs *sudo*(8) to install missing packages and to make the disk of *host*.
Without it, a job prints the command for root to run.

# EXIT STATUS

*0*
	Fine.

*1*
	Failed, or found a problem: an exposed stall, a change that *bench* or *wss*
	has left behind, or a failed check.

*2*
	Misuse.

*3*
	Could not tell.

# ENVIRONMENT

*UNSTALL_RUNNER*
	The path of unstall-runner, if it is neither beside *unstall* nor in
	libexec.

*UNSTALL_ROOT*
	A directory in which to look for proc, sys, boot and the journal, instead of /.

*UNSTALL_DEBUG*
	If set, print what libbpf says when the BPF program does not load.

# FILES

_~/.local/state/unstall_
	The results, packages and programs that *lab* makes. It follows
	*XDG_STATE_HOME*.

_~/.cache/unstall_
	Its sources and kernels, which are safe to delete. It follows
	*XDG_CACHE_HOME*.

_/run/unstall_
	What host-wide runs of *bench* have changed and not yet put back.

_/run/unstall-metrics_
	The names of the VMs that *metrics* last saw, which are safe to delete.

_/run/unstall-record.lock_
	Locked while *record* runs.

_share/doc/unstall/docs_
	The documentation, under the prefix of the installation.

# SEE ALSO

*journalctl*(1), *kvm_stat*(1), *perf-kvm*(1), *userfaultfd*(2)
