# kube-scheduler's own endpoint, which is how a site without Slurm sees its scheduler stop.
job: kube-scheduler
runs: cluster
host: control-01
port: 10259
needs: scheduler.up
families:
  - each: scheduler
    metrics:
      scheduler_pending_pods: {labels: {queue: unschedulable}, shows: pending, whole: true, while: quota_used < 1}
