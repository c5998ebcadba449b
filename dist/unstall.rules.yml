# SPDX-License-Identifier: GPL-2.0-only
# Sample alerts on what "unstall record" or "unstall metrics" writes. The thresholds
# are starting points, not measured limits: set them from your own fleet's quiet days.
groups:
  - name: unstall
    rules:
      # The sum is over all causes, so a change of cause does not restart the wait.
      # The timer has no counter, and there the mean of its samples stands in.
      - alert: GuestStalledByHost
        expr: |
          (
            sum without (cause) (rate(unstall_vm_stall_seconds_total[3m]))
              or sum without (cause) (avg_over_time(unstall_vm_stall_ratio[3m]))
          ) > 0.1
        for: 3m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.vm }} loses {{ $value | humanizePercentage }} of its time"

      # These two go by counts, and so only where faults cannot be timed. Faults
      # alone are also what a booting guest takes, so the first asks for a cause.
      - alert: GuestKeepsFaulting
        expr: |
          unstall_vm_faults_per_second > 10000
            and sum without (cause) (unstall_vm_invalidations_per_second) > 0
            unless unstall_vm_timed == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.vm }} keeps faulting its memory back in"

      - alert: GuestFaultsRetried
        expr: |
          rate(unstall_vm_retries_total[5m]) > 1000
            and rate(unstall_vm_retries_total[5m]) > rate(unstall_vm_faults_total[5m]) / 2
            unless unstall_vm_timed == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "Most faults of {{ $labels.vm }} have to start again"

      - alert: UnstallCannotTell
        expr: unstall_up == 0
        for: 15m
        labels:
          severity: info
        annotations:
          summary: "Some VM cannot be measured: 'unstall top --once' says why"

      - alert: UnstallCannotTime
        expr: min without (vm, id) (unstall_vm_timed) == 0
        for: 15m
        labels:
          severity: info
        annotations:
          summary: "Faults are not timed: 'unstall top --once' says why"

      - alert: UnstallMetricsStale
        expr: time() - unstall_sample_timestamp_seconds > 600
        labels:
          severity: info
        annotations:
          summary: "unstall-record.service or unstall-metrics.timer has stopped"

      # A host that had the metrics in the last day, or a fleet that has none.
      - alert: UnstallMetricsMissing
        expr: |
          (max_over_time(unstall_up[1d]) unless unstall_up)
            or absent_over_time(unstall_up[1d])
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "Prometheus gets no metrics from unstall"
