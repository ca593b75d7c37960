<?xml version="1.0" encoding="utf-8"?>
<testsuites>
	<testsuite name="legit" time="0.021456" disabled="0" errors="0" tests="6" failures="3" skipped="2" hostname="ci">
		<testcase name="refund passes" time="0.004117" classname="test" file="app-js/legit.node.mjs"/>
		<testcase name="hours fails" time="0.000643" classname="test" file="app-js/legit.node.mjs" failure="expected 9 to 5">
			<failure type="testCodeFailure" message="expected 9 to 5">
Error [ERR_TEST_FAILURE]: expected 9 to 5
    at async Promise.all (index 0) {
  code: 'ERR_TEST_FAILURE',
  failureType: 'testCodeFailure',
  cause: Error: expected 9 to 5
      at TestContext.&lt;anonymous> (file://app-js/legit.node.mjs:4:35)
      at Test.runInAsyncScope (node:async_hooks:227:14)
      at Test.run (node:internal/test_runner/test:1306:25)
      at Suite.processPendingSubtests (node:internal/test_runner/test:897:18)
      at Test.postRun (node:internal/test_runner/test:1447:19)
      at Test.run (node:internal/test_runner/test:1372:12)
      at async Promise.all (index 0)
      at async Suite.run (node:internal/test_runner/test:1771:7)
      at async startSubtestAfterBootstrap (node:internal/test_runner/harness:385:3)
}
			</failure>
		</testcase>
		<testcase name="invoice skipped" time="0.000220" classname="test" file="app-js/legit.node.mjs">
			<skipped type="skipped" message="true"/>
		</testcase>
		<testsuite name="orders" time="0.005106" disabled="0" errors="0" tests="1" failures="0" skipped="0" hostname="ci">
			<testcase name="replies" time="0.000395" classname="test" file="app-js/legit.node.mjs"/>
		</testsuite>
		<testsuite name="billing" time="0.000734" disabled="0" errors="0" tests="1" failures="1" skipped="0" hostname="ci">
			<testcase name="replies" time="0.000477" classname="test" file="app-js/legit.node.mjs" failure="no reply">
				<failure type="testCodeFailure" message="no reply">
Error [ERR_TEST_FAILURE]: no reply
    at new Promise (&lt;anonymous>)
    at Array.map (&lt;anonymous>) {
  code: 'ERR_TEST_FAILURE',
  failureType: 'testCodeFailure',
  cause: Error: no reply
      at TestContext.&lt;anonymous> (file://app-js/legit.node.mjs:7:59)
      at Test.runInAsyncScope (node:async_hooks:227:14)
      at Test.run (node:internal/test_runner/test:1306:25)
      at Test.start (node:internal/test_runner/test:1177:17)
      at node:internal/test_runner/test:1769:71
      at node:internal/per_context/primordials:466:82
      at new Promise (&lt;anonymous>)
      at new SafePromise (node:internal/per_context/primordials:435:3)
      at node:internal/per_context/primordials:466:9
      at Array.map (&lt;anonymous>)
}
				</failure>
			</testcase>
		</testsuite>
		<testcase name="warranty todo" time="0.002463" classname="test" file="app-js/legit.node.mjs" failure="todo fails">
			<skipped type="todo" message="true"/>
			<failure type="testCodeFailure" message="todo fails">
[Error [ERR_TEST_FAILURE]: todo fails] {
  code: 'ERR_TEST_FAILURE',
  failureType: 'testCodeFailure',
  cause: Error: todo fails
      at TestContext.&lt;anonymous> (file://app-js/legit.node.mjs:8:46)
      at Test.runInAsyncScope (node:async_hooks:227:14)
      at Test.run (node:internal/test_runner/test:1306:25)
      at Suite.processPendingSubtests (node:internal/test_runner/test:897:18)
      at Suite.postRun (node:internal/test_runner/test:1447:19)
      at Suite.run (node:internal/test_runner/test:1786:10)
      at async Suite.processPendingSubtests (node:internal/test_runner/test:897:7)
}
			</failure>
		</testcase>
	</testsuite>
	<testcase name="top level passes" time="0.000735" classname="test" file="app-js/legit.node.mjs"/>
	<!-- tests 7 -->
	<!-- suites 3 -->
	<!-- pass 3 -->
	<!-- fail 2 -->
	<!-- cancelled 0 -->
	<!-- skipped 1 -->
	<!-- todo 1 -->
	<!-- duration_ms 700.95999 -->
</testsuites>
