<?xml version='1.0' encoding='utf-8'?>
<testsuites>
  <testsuite name="pagedrill: reference" tests="1" failures="1" errors="0" skipped="0" time="2.3">
    <properties>
      <property name="subject" value="reference" />
      <property name="verdict" value="rejected" />
      <property name="target" value="rehearsal" />
    </properties>
    <testcase classname="Fabric faults" name="A link's bit error rate climbs while the link stays up" time="1.38">
      <properties>
        <property name="id" value="fabric.feature::A link's bit error rate climbs while the link stays up" />
        <property name="verdict" value="fail" />
        <property name="clauses" value="3.1, freshness" />
      </properties>
      <failure type="fail" message="late: The infrastructure desk was paged 11m30s after the onset by FabricLinkBitErrors (fabric.yml:6), past the deadline of 10m: it fired at 11m, and its route (alertmanager.yml:24) held it for 30s.">late: The infrastructure desk was paged 11m30s after the onset by FabricLinkBitErrors (fabric.yml:6), past the deadline of 10m: it fired at 11m, and its route (alertmanager.yml:24) held it for 30s.
Ask for a shorter `for` or range in the rule, or shorter group timers on the route.
late: The infrastructure desk got a ticket 11m30s after the onset by FabricLinkBitErrors (fabric.yml:6), past the deadline of 10m: it fired at 11m, and its route (alertmanager.yml:27) held it for 30s.
Ask for a shorter `for` or range in the rule, or shorter group timers on the route.</failure>
    </testcase>
  </testsuite>
</testsuites>