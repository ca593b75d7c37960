# shellcheck shell=sh
# Surefire chooses the library that runs the tests only once it has them, so `go-offline` misses it.
if [ -x mvnw ]; then maven=./mvnw; else maven=mvn; fi
get() { $maven --batch-mode --quiet dependency:get -Dartifact="$1" || true; }
$maven --batch-mode --quiet dependency:go-offline
versions_of() { ls "$IMMUNE_STORE/$1" 2> /dev/null; }
for version in $(versions_of org/apache/maven/plugins/maven-surefire-plugin); do
  for provider in junit-platform junit4 junit47 junit3 testng; do
    get "org.apache.maven.surefire:surefire-$provider:$version"
  done
done
for version in $(versions_of org/junit/platform/junit-platform-commons); do
  get "org.junit.platform:junit-platform-launcher:$version"
done
