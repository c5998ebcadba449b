# SPDX-License-Identifier: GPL-2.0-only
# Sample alerts on what "unstall metrics" writes. The thresholds are starting
# points, not measured limits: set them from your own fleet's quiet days.
groups:
  - name: unstall
    rules:
      # Faults alone are also what a booting guest takes, so ask for a cause.
      - alert: GuestStalledByHost
        expr: |
          topk by (instance, id) (1, unstall_vm_invalidations_per_second > 0)
            and ignoring (cause) unstall_vm_faults_per_second > 10000
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.vm }} keeps faulting its memory back in: {{ $labels.cause }}"

      - alert: GuestFaultsRetried
        expr: |
          rate(unstall_vm_retries_total[5m]) > 1000
            and rate(unstall_vm_retries_total[5m]) > rate(unstall_vm_faults_total[5m]) / 2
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
          summary: "Some VM cannot be measured: see journalctl -u unstall-metrics"

      - alert: UnstallMetricsStale
        expr: time() - unstall_sample_timestamp_seconds > 600
        labels:
          severity: info
        annotations:
          summary: "unstall-metrics.timer has stopped"
