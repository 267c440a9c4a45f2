# This is how a site without Slurm sees its scheduler stop.
title: kube-scheduler
checked_against: Source
job: kube-scheduler
runs: cluster
host: control-01
port: 10259
needs: scheduler.up
families:
  - each: scheduler
    metrics:
      scheduler_pending_pods: {labels: {queue: unschedulable}, shows: pending, whole: true, while: quota_used < 1}
real_names: |  # kube-scheduler: what kube-prometheus reads, and its other counts of attempts and queues.
  leader_election_master_status scheduler_pod_scheduling_* scheduler_queue_incoming_pods_total
  scheduler_schedule_attempts_total scheduler_scheduling_algorithm_* scheduler_scheduling_attempt_*
  scheduler_unschedulable_pods
