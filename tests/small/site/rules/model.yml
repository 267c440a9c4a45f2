groups:
  - name: model-quality
    rules:
      - alert: ModelEvalScoreLow
        expr: model_eval_score < 0.7
        for: 5m
        labels:
          team: model
          severity: critical
        annotations:
          summary: The evaluation score of {{ $labels.model }} is {{ $value }}
          action: Compare with the last good checkpoint. This is not a hardware fault.
