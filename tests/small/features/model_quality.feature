Feature: Model quality
  A bad evaluation is the model team's business, and must not wake the people who look after the machines.

  @model_bad_eval @tabletop
  Scenario: A bad evaluation arrives as a metric
    Given a healthy cluster
    When a model's evaluation score collapses
    Then every desk that the contract protects stays quiet
    And the desk that owns the matter is told
    And telemetry stays fresh

  @model_bad_eval @tabletop
  Scenario: A bad evaluation arrives as the customer's own alert
    Given a healthy cluster
    When the customer's own tooling raises a critical alert about a bad evaluation
    Then every desk that the contract protects stays quiet
    And the desk that owns the matter is told
    And telemetry stays fresh
