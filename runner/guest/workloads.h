/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * WORKLOAD(NAME, function) defines WORK_NAME, which makes the guest call
 * function(). Each lives in a file of this folder. Included more than once.
 */
WORKLOAD(SWEEP, work_sweep)
WORKLOAD(LOAD, work_load)
WORKLOAD(STORE, work_store)
WORKLOAD(WARM_UP, work_warm_up)
WORKLOAD(TOUCH_HOT, work_touch_hot)
WORKLOAD(CHASE, work_chase)
WORKLOAD(PROBE, work_probe)
WORKLOAD(BUMP, work_bump)
WORKLOAD(LEDGER, work_ledger)
#if defined(__powerpc64__) || defined(__x86_64__)
WORKLOAD(NEST, work_nest)
#endif
#ifdef __x86_64__
WORKLOAD(TICKING_LOAD, work_ticking_load)
#endif
#ifdef __aarch64__
WORKLOAD(CALL, work_call)
WORKLOAD(TAG, work_tag)
#endif
