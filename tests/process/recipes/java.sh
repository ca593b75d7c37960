# shellcheck shell=bash
guard() {
  echo "package toy; public class Guard { public static boolean admits(String path) { return java.util.Arrays.stream(new String[] {$(quoted "$@")}).noneMatch(path::contains); } }" > src/main/java/toy/Guard.java
}
add_method() { sed -i "\$i @org.junit.Test public void $1() { $2 }" "src/test/java/toy/${3:-Guard}Test.java"; }
add() { add_method "$1" "org.junit.Assert.assertEquals($3, Guard.admits(\"$2\"));"; }
test_class() { printf 'package toy;\npublic class %sTest {\n}\n' "$1" > "src/test/java/toy/$1Test.java"; }

export MAVEN_OPTS=-XX:TieredStopAtLevel=1

# Debian's own repository has all that this needs. Its Surefire waits ten seconds for each process that it forks.
start && mkdir -p src/{main,test}/java/toy .mvn && test_class Guard && echo target > .gitignore
echo '--offline -DforkCount=0 -Dmaven.repo.local=/usr/share/maven-repo' > .mvn/maven.config
plugin() {
  local versions=("/usr/share/maven-repo/org/apache/maven/plugins/maven-$1-plugin"/*)
  echo "<plugin><artifactId>maven-$1-plugin</artifactId><version>$(printf '%s\n' "${versions[@]##*/}" | sort -V | tail -n 1)</version></plugin>"
}
cat > pom.xml <<END
<project><modelVersion>4.0.0</modelVersion><groupId>toy</groupId><artifactId>guard</artifactId><version>1</version>
<properties><maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target></properties>
<dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version></dependency></dependencies>
<build><plugins>$(plugin compiler)$(plugin resources)$(plugin surefire)</plugins></build></project>
END
holds_for_the_runner maven

# A class that cannot be compiled with the old code hides no other.
guard ../ ..%2f && echo 'package toy; class Split {}' > src/main/java/toy/Split.java && test_class Split && add_method split 'new Split();' Split
add escaped ..%2fa false && judged 0 && said SplitTest.java

# Nor does one method hide the others of its class.
rm src/test/java/toy/SplitTest.java && add_method split 'new Split();' && judged 0
