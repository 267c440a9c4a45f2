Feature: Nothing is wrong
  A desk that is paged for nothing learns to ignore its pager.

  @healthy_baseline
  Scenario: A busy, healthy cluster pages nobody
    Given a healthy cluster under full load
    When nothing goes wrong for 1 hour
    Then every desk that the contract protects stays quiet
    And telemetry stays fresh

  @healthy_baseline
  Scenario: An idle, healthy cluster pages nobody
    Given a healthy cluster with no work to do
    When nothing goes wrong for 1 hour
    Then every desk that the contract protects stays quiet
    And telemetry stays fresh
