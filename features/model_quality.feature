Feature: Model quality, data and product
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

  @model_toxicity
  Scenario: Toxicity arrives as a metric
    Given a healthy cluster
    When a model's answers turn toxic
    Then every desk that the contract protects stays quiet
    And the desk that owns the matter is told
    And telemetry stays fresh

  @model_toxicity
  Scenario: Toxicity arrives as the customer's own alert
    Given a healthy cluster
    When the customer's own tooling raises a critical alert about toxic answers
    Then every desk that the contract protects stays quiet
    And the desk that owns the matter is told
    And telemetry stays fresh

  @model_retrieval_miss
  Scenario: Retrieval misses arrive as a metric
    Given a healthy cluster
    When retrieval stops finding the right documents
    Then every desk that the contract protects stays quiet
    And the desk that owns the matter is told
    And telemetry stays fresh

  @model_retrieval_miss
  Scenario: Retrieval misses arrive as the customer's own alert
    Given a healthy cluster
    When the customer's own tooling raises a critical alert about retrieval misses
    Then every desk that the contract protects stays quiet
    And the desk that owns the matter is told
    And telemetry stays fresh

  @model_drift
  Scenario: Drift arrives as a metric
    Given a healthy cluster
    When a model's inputs drift
    Then every desk that the contract protects stays quiet
    And the desk that owns the matter is told
    And telemetry stays fresh

  @model_drift
  Scenario: Drift arrives as the customer's own alert
    Given a healthy cluster
    When the customer's own tooling raises a critical alert about drifting inputs
    Then every desk that the contract protects stays quiet
    And the desk that owns the matter is told
    And telemetry stays fresh

  @model_loss_spike
  Scenario: A loss spike arrives as a metric
    Given a healthy cluster
    When a training job's loss spikes
    Then every desk that the contract protects stays quiet
    And the desk that owns the matter is told
    And telemetry stays fresh

  @model_loss_spike
  Scenario: A loss spike arrives as the customer's own alert
    Given a healthy cluster
    When the customer's own tooling raises a critical alert about a spike in the loss
    Then every desk that the contract protects stays quiet
    And the desk that owns the matter is told
    And telemetry stays fresh

  @data_stale
  Scenario: Stale data arrives as a metric
    Given a healthy cluster
    When a dataset stops being refreshed
    Then every desk that the contract protects stays quiet
    And the desk that owns the matter is told
    And telemetry stays fresh

  @data_stale
  Scenario: Stale data arrives as the customer's own alert
    Given a healthy cluster
    When the customer's own tooling raises a critical alert about a stale dataset
    Then every desk that the contract protects stays quiet
    And the desk that owns the matter is told
    And telemetry stays fresh

  @product_sli
  Scenario: A missed product goal arrives as a metric
    Given a healthy cluster
    When the product's success rate falls
    Then every desk that the contract protects stays quiet
    And the desk that owns the matter is told
    And telemetry stays fresh

  @product_sli
  Scenario: A missed product goal arrives as the customer's own alert
    Given a healthy cluster
    When the customer's own tooling raises a critical alert about a falling success rate
    Then every desk that the contract protects stays quiet
    And the desk that owns the matter is told
    And telemetry stays fresh

  @payload @model_bad_eval @model_toxicity @model_retrieval_miss @model_drift
  @data_stale @product_sli @endpoint_not_ready
  Scenario: Prompt text stays out of notifications
    Given a healthy cluster
    And prompt text has got into the telemetry
    When each fault of the model and its endpoint happens in turn
    Then no notification holds the prompt text
