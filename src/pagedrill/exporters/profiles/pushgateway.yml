# Eval scores that a job pushes to a Pushgateway. They have no standard name, so the site can set it.
job: pushgateway
host: pushgateway
port: 9091
honor_labels: true
families:
  - each: model
    labels: {job: "{pushed_job}", instance: "", model: "{name}"}
    metrics:
      "{metric}": {shows: eval_score}
      push_time_seconds: {base: -20, shows: time}
      push_failure_time_seconds: 0
