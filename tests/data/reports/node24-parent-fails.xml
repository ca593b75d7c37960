<?xml version="1.0" encoding="utf-8"?>
<testsuites>
	<testsuite name="parent throws" time="0.009562" disabled="0" errors="0" tests="1" failures="0" skipped="0" hostname="ci">
		<testcase name="child passes" time="0.001822" classname="test" file="app-js/parent.node.mjs"/>
	</testsuite>
	<!-- tests 2 -->
	<!-- suites 0 -->
	<!-- pass 1 -->
	<!-- fail 1 -->
	<!-- cancelled 0 -->
	<!-- skipped 0 -->
	<!-- todo 0 -->
	<!-- duration_ms 519.579674 -->
</testsuites>
