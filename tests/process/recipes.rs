//! Each recipe, on its real tool. `.ci/run` installs the tools in `target/tools`.

use crate::harness::in_project;
use crate::support::read;

macro_rules! recipes {
    ($($name:ident),*) => {$(
        #[test]
        #[ignore = "needs the tool; .ci/run installs it"]
        fn $name() {
            let [shared, own] = ["shared", stringify!($name)].map(|name| read(format!("tests/process/recipes/{name}.sh")));
            in_project(concat!("recipe-", stringify!($name)), &(shared + &own));
        }
    )*};
}

recipes!(python, javascript, node_projects, go, rust, ruby, c, java, scanners, promptfoo);
