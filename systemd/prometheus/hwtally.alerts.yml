# Alerts on sick nodes and wasteful jobs. Load them with rule_files in prometheus.yml.
groups:
  - name: hwtally-nodes
    rules:
      # The second part needs a scrape job whose name starts with hwtally.
      - alert: HwtallyDown
        expr: hwtally_up == 0 or up{job=~"hwtally.*"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "hwtally does not answer on {{ $labels.instance }}"
          description: "See systemctl status hwtally-accessd hwtally-export."
      - alert: HwtallyStoreDown
        expr: hwtally_store_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Jobs are not being stored on {{ $labels.instance }}"
          description: "Its disk may be full. hwtally doctor names the cause."
      - alert: HwtallyStoreDamaged
        expr: hwtally_store_damaged_files > 0
        for: 0m
        labels: {severity: warning}
        annotations:
          summary: "A database was damaged on {{ $labels.instance }}"
          description: "Check the disk, and remove the file that hwtally doctor names."
      - alert: HwtallySpoolStuck
        expr: hwtally_part_up{part="spool"} == 0 or hwtally_spool_backlog_records > 10
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has trouble with the spool"
          description: "Questions over all nodes miss its jobs. hwtally doctor names the cause."
      - alert: HwtallyCountersFailed
        expr: hwtally_failed_counters > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Jobs are not being counted on {{ $labels.instance }}"
          description: "hwtally job show and the daemon's log name the cause."
      - alert: HwtallyNodeDegraded
        expr: hwtally_calibration_check_passed == 0
        for: 0m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} falls short of its calibration"
          description: "hwtally calibrate check shows which figures."
  - name: hwtally-jobs
    rules:
      - alert: HwtallyJobIdle
        expr: >-
          sum by (job, job_id) (rate(hwtally_job_used_core_seconds_total[15m]))
          / sum by (job, job_id) (rate(hwtally_job_held_core_seconds_total[15m])) < 0.1
          and sum by (job, job_id) (rate(hwtally_job_held_core_seconds_total[15m])) >= 4
          and on (job, job_id) hwtally_job_info
          unless on (job, job_id) hwtally_job_gpu_use_ratio > 0.1
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "Job {{ $labels.job_id }} uses under a tenth of its cores"
          description: "hwtally job show tells its owner what to ask for."
