@staging_only
Feature: The service behind the pager
  These promises can be checked only on a running service. They inject nothing.

  Scenario: Old telemetry can still be read
    Then telemetry is kept as long as the contract requires

  Scenario: The coming week has no gap in the rota
    Then someone is on call throughout the next seven days
