use crate::harness::{block, each_cli};

const ENUM: &str = "pg_enum.it";

fn mood(name: &str, labels: &str) -> String {
    let (name, labels) = (format!("name = {name:?}"), format!("labels = {labels}"));
    block("enum", &[r#"database = "postgres""#, &name, &labels])
}

#[test]
#[ignore = "needs tofu, terraform and postgres"]
fn adding_labels_keeps_a_type_and_removing_one_replaces_it() {
    each_cli(|project| {
        let apply = |blocks: String, summary| {
            project.write(&blocks);
            project.apply().succeeded().says(summary);
            project.assert_no_leaks();
            project.state()[ENUM]["oid"].clone()
        };
        let oid = apply(mood("mood", r#"["low", "high"]"#), "1 added");
        let more = r#"["", "it's \\", "low", "mid", "high", "top"]"#;
        assert_eq!(apply(mood("Mo/od", more), "0 added, 1 changed"), oid);
        project.reimport(ENUM, "postgres/public/Mo%2Fod");

        project.write(&mood("Mo/od", r#"["low", "low"]"#));
        project.apply().failed().reports("twice");
        assert_ne!(
            apply(
                mood("Mo/od", r#"["low"]"#),
                "1 added, 0 changed, 1 destroyed"
            ),
            oid
        );
    });
}
