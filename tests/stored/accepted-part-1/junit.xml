<?xml version='1.0' encoding='utf-8'?>
<testsuites>
  <testsuite name="pagedrill: reference" tests="1" failures="0" errors="0" skipped="0" time="1.8">
    <properties>
      <property name="subject" value="reference" />
      <property name="verdict" value="accepted" />
      <property name="target" value="rehearsal" />
    </properties>
    <testcase classname="GPU faults" name="A GPU reports a fatal XID" time="1.02">
      <properties>
        <property name="id" value="gpu.feature::A GPU reports a fatal XID" />
        <property name="verdict" value="pass" />
        <property name="clauses" value="2.1, freshness" />
      </properties>
    </testcase>
  </testsuite>
</testsuites>