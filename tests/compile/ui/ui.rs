#[test]
#[ignore = "the snapshots are those of one compiler version"]
fn each_misuse_gives_one_error_that_says_what_to_write() {
    trybuild::TestCases::new().compile_fail("cases/*.rs");
    let files = std::fs::read_dir("cases")
        .unwrap()
        .map(|entry| entry.unwrap().path());
    for snapshot in files.filter(|path| {
        path.extension()
            .is_some_and(|extension| extension == "stderr")
    }) {
        let text = std::fs::read_to_string(&snapshot).unwrap();
        assert_eq!(
            text.lines()
                .filter(|line| line.starts_with("error"))
                .count(),
            1,
            "{snapshot:?}:\n{text}"
        );
    }
}
