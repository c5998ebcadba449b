unstall(8)

; SPDX-License-Identifier: GPL-2.0-only

# NAME

unstall - find and measure the stalls that a host causes its KVM guests

# SYNOPSIS

*unstall* *check*|*top*|*wss*|*metrics*|*bench*|*compare*|*lab* [_option_...]

# DESCRIPTION

When the host reclaims, merges, moves, protects or discards guest memory, KVM
drops its mappings of that memory and the guest stalls to fault them back in.
*unstall* tells whether that can happen, whether it is happening, to which VM,
and why. It works on a stock kernel, and is exact on one with the unstall patch
series.

It never stops a VM, talks to its monitor, resets a counter or mounts anything.
What it cannot measure it shows as *-*, *unknown* or _null_, never as 0.

All text is UTF-8, whatever the locale. Bytes in a name that are not printable
UTF-8 are written as \\xNN in every output.

An output _file_ is replaced in one step, after following any symbolic link. A
pipe, a device or an open descriptor, such as /dev/stdout, is added to instead.

Every command takes *--help* and *--version*. A _time_ is a number of seconds,
or one such as 500ms or 5m.

# COMMANDS

## unstall check

For each kind of stall, print *exposed*, *fixed*, *not applicable* or *unknown*
with the evidence. For an exposed one, print any workaround that ends it, with
its cost and how to undo it. Then list what killed runs of *bench* have left
changed. It only reads settings, and does not go by the kernel's version.

*-p*, *--probe*
	Also start small VMs and test the kernel's behaviour, which finds a
	vendor's own fix. What the probe sees outranks any setting, for guests
	on anonymous memory. With NUMA balancing on it waits up to 15 seconds for
	a scan.

*-j*, *--json*
	Print JSON. Where there is no workaround, _workaround_, _cost_ and _undo_
	are "none". What *bench* has left changed is in _leftovers_.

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

No setting of a stock host ends the first six, since the VMM sets them off.
*check* cannot see what a VMM does, so its verdict stays when that changes.

*release*, *protect*
	come from write protection by userfaultfd, soft-dirty bits or
	*mprotect*(2), as in QEMU's background-snapshot. Migration uses KVM's dirty
	log instead.

*huge-split*
	comes from protecting, discarding or remapping part of a transparent huge
	page. A VM without huge pages usually loses more than this stall costs.

*vma-split*
	comes from a balloon that gives pages back with mmap(MAP_FIXED), and not
	with MADV_DONTNEED.

*retry*, *retry-lock*
	come from any invalidation while vCPUs fault, as with ballooning and free
	page reporting.

## unstall top

Show one row for each VM. A terminal gets a live view: *q* quits, the arrow and
page keys scroll, and the first letter of a sort key sorts. A pipe gets plain
lines, with notes after *#*.

*-i*, *--interval* _time_
	The length of a sample. The default is 2 seconds.

*-1*, *--once*, *-n*, *--count* _n_
	Print one sample, or _n_, and exit.

*-s*, *--sort* _key_
	faults (the default), retries, invalidations, zapped, aged, waits,
	cause, name or pid.

*-j*, *--json*
	Print each sample as one line of JSON.

Figures are per second. On a stock kernel those marked *~* are inferred from
tracepoints.

[[ *Column*
:< *Counts*
:[ *On a stock kernel*
|  FAULTS
:  Second-stage page faults
:  counted
|  RETRIES
:  Faults that had to start again
:  lost
|  INVALS
:  Invalidations of guest memory
:  inferred
|  ZAPPED
:  Pages that lost their mapping
:  a ceiling
|  AGED
:  Pages tested for recent use
:  inferred
|  WAITS
:  The host found mmu_lock taken
:  inferred on x86-64, arm64

CAUSE is the source of most invalidations: *reclaim*, *ksm*, *numa* (balancing),
*migration* (compaction, or a request to move pages), *collapse* (khugepaged),
*split* (of huge pages), *protect* or *discard* (by the monitor itself, as for a
snapshot or a balloon), *other*, *none* or *unknown*.

*top* does not wait for a VMM that is stuck with its mmap lock held. Its VM keeps
its name if it is libvirt's, or if the same *top* or any *metrics* saw it earlier.
Otherwise the name is (kvm/_id_), with a note.

In JSON, a sample has _time_, _seconds_, _complete_ (no VM can have been
missed), _lost_events_, _notes_ and _vms_. A VM has _name_, _id_, _pid_, _vmm_,
_state_ (running, new or exited), _cause_, _per_second_, _causes_per_second_,
_inferred_ (the names of such figures), _partial_ (they are too low), _totals_
and _cause_totals_ (where the kernel counts), and _notes_.

## unstall wss [_name_|_pid_]

Measure how much of its RAM a VM touches, through idle page tracking. A huge
page counts whole. Merged and zero pages are reported as untracked, and hugetlb
cannot be measured. The kernel needs CONFIG_IDLE_PAGE_TRACKING, which Debian's
lack and those of *lab kernel-deb* have. *wss* gives up on a VMM that is stuck
with its mmap lock held for 5 seconds.

*-w*, *--window* _time_
	How long to watch. The default is 10 seconds. If marking the pages
	takes longer, so does the window.

*-r*, *--range* _start_-_end_
	Guest RAM, in hexadecimal as in /proc/_pid_/maps, instead of a guess.
	May be repeated.

*-R*, *--rate* _n_
	Age at most _n_ pages a second. The default is 250000.

*-j*, *--json*
	Print JSON.

## unstall metrics

Write one sample of *top* in Prometheus's text format. An unknown figure has no
series, and *unstall_up* is 0 if any VM could not be measured.

*-o*, *--output* _file_
	Replace _file_ atomically instead of printing.

*-i*, *--interval* _time_
	The length of the sample. The default is 5 seconds.

*-j*, *--json*
	Write the sample as JSON instead.

## unstall bench _scenario_ [--_option_=_value_...]

Run a small guest, disturb it, and print the median and spread of the figures
that matter most. A benchmark ends with a sentence on what they mean for this
host, taken from the worst case if there are several. A selftest ends with what
passed, failed or was skipped. *unstall bench* _scenario_ *--help* lists a
scenario's options.

*--all*
	Show every figure, with the names that result files and *compare --rows* use
	for it.

*--list*
	List the scenarios, and mark those that change settings of the whole host.

*--force*
	Start a host-wide run even beside another VM or a process with mergeable
	memory. A run is host-wide if its scenario is marked so, or with *--switch* or
	*--trace=always*. Only one goes at a time, even with this option. Pages that
	KSM merges in other VMs stay merged.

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

## unstall compare _a.json_ _b.json_

Print two result files side by side, with ratios if they are comparable. A file
over 8 MiB, or nested deeper than 16 levels, is refused. A failed check or wrong
bytes in any repeat of either file make it fail, whichever rows are shown.

*-b*, *--brief*
	Only faults per page and p99 latency.

*-r*, *--rows* _file_
	The rows that _file_ names, one "_label_ | _key_=_value_ ..." a line.

*-m*, *--markdown*
	Print Markdown.

*-t*, *--tsv*
	Print a line of 12 tab-separated fields for each row, and nothing else: the
	label; for each file the figure as the table shows it, its median, minimum,
	maximum and number of repeats, all empty if it was not measured; the ratio.

*-p*, *--plot* _file.svg_
	Draw the latency percentiles, with *gnuplot*(1).

## unstall lab _job_ [_argument_...]

Build, apply and try out the kernel series. The jobs are in the package
*unstall-lab*; all other commands need only *unstall*. No job changes the running
kernel or installs one. On Debian, a job installs the packages that it lacks
through *sudo*(8), but never upgrades, replaces or removes one. Elsewhere, or
without *sudo*, it names them and the command for root to run.
*unstall lab* _job_ *--help* lists a job's options.

*compare* [_arch_]
	Fetch Linux, build it stock and patched, take the same snapshots on both
	under QEMU's emulator, and print the two side by side. The first run
	builds two kernels.

*workloads* [_workload_...]
	The same with real programs, such as QEMU and memcached.

*kernel-deb*
	Build image and header packages of a patched kernel, from the running
	kernel's configuration or from *CONFIG*. Read _install.md_ before you
	install them.

*apply* [*--groups* _a_,_b_] _tree_
	Apply the series for its version to a Linux tree, or change nothing and
	name the patch that fails.

*group* *list*|*patches*|*letter*
	Print the feature groups, their patch files, or a cover letter.

*setup*, *fetch*, *kernel*, *boot*
	The steps of *compare*: install packages, fetch Linux, build a kernel,
	and run commands in an emulated host.

*host* [_option_...] [*--* _command_...]
	Boot an emulated Debian with systemd, node_exporter, the package *unstall*
	and two libvirt guests, web and db. Run each _command_ in bash as root, or
	give a shell. Every boot starts from the same disk, which the first one
	makes.

	*--kernel* _kernel_
		Debian's 6.1, 6.12 (the default) or 7.3, patched, or a folder from
		*lab kernel*.

	*--arch* _arch_
		x86_64 (the default), or arm64, which has no libvirt.

	*--no-guests*
		Start no guests.

	*--cpus* _n_, *--memory* _size_, *--swap* _size_, *--numa*
		The machine. It has 2 CPUs, 2G, no swap and one node by default.

	*--append* _arguments_
		More kernel arguments.

	*--add* _file_[:_path_]
		Copy a file or folder in, by default to /bin.

	*--timeout* _seconds_
		How long the commands may take. The default is 1800.

	*--out* _folder_
		Keep the results there and print nothing.

# PRIVILEGES

[[ *Command*
:< *Needs*
:< *Without it*
|  check, compare
:  nothing
:  
|  check --probe
:  /dev/kvm; root for some tests, and off x86 for all on a stock kernel
:  says what was not probed
|  top, metrics
:  root: debugfs and CAP_SYS_PTRACE
:  lists known monitors, with unknown figures
|  top, metrics on a stock kernel
:  also tracefs, CAP_PERFMON or CAP_SYS_ADMIN, and CAP_SYSLOG
:  unknown, with the cause
|  wss
:  root with CAP_SYS_ADMIN and CAP_SYS_PTRACE
:  unknown, with the cause
|  bench
:  /dev/kvm; root for userfaultfd, tracing and host settings
:  fails, or leaves figures out
|  lab
:  sudo, if packages are missing or to make the disk of host
:  names them, and fails

*top* works under lockdown, unless a stock kernel was booted with
lockdown=confidentiality and so has no tracepoints.

# EXIT STATUS

*0*
	Fine.

*1*
	Failed, or found a problem: an exposed stall, a change that *bench* has left
	behind, or a failed check.

*2*
	Misuse.

*3*
	Could not tell.

# ENVIRONMENT

*UNSTALL_RUNNER*
	The path of unstall-runner, if it is neither beside *unstall* nor in
	libexec.

*UNSTALL_ROOT*
	A folder in which to look for proc, sys and boot, instead of /.

*BASE*
	The Linux release that *lab* works with: 7.3, the default, or 6.12.

*BUILD*, *UNSTALL_CACHE*
	Other places for the two folders of *lab* below.

# FILES

_~/.local/state/unstall_
	The results, packages and programs that *lab* makes. It follows
	*XDG_STATE_HOME*.

_~/.cache/unstall_
	Its sources and kernels, which are safe to delete. It follows
	*XDG_CACHE_HOME*.

_/run/unstall-metrics_
	The names of the VMs that *metrics* last saw, which are safe to delete.

_share/doc/unstall/docs_
	The documentation, under the prefix of the installation.

_unstall-metrics.timer_
	Once enabled, writes /var/lib/prometheus/node-exporter/unstall.prom
	every minute.

_share/unstall/unstall.rules.yml_
	Sample alert rules, under the prefix of the installation.

# SEE ALSO

*kvm_stat*(1), *perf-kvm*(1), *userfaultfd*(2)
