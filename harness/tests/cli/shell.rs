//! Completions and manual pages.

use crate::support::Sandbox;

#[test]
fn completions_offer_commands_and_formats_but_no_hidden_command() {
    for shell in ["bash", "zsh", "Fish"] {
        let ran = Sandbox::new().run(&format!("completions {shell}")).exits(0);
        assert!(
            !ran.says("doctor")
                .says("bencher-v1")
                .stdout
                .contains("keeper")
        );
    }
}

#[test]
fn each_command_has_a_manual_page() {
    let sandbox = Sandbox::new();
    sandbox
        .run("man")
        .exits(0)
        .says(".TH ringmark 1")
        .says("Exit codes");
    sandbox.run("man --out pages").exits(0);
    assert!(sandbox.read("pages/ringmark-gate.1").contains("tolerance"));
    assert!(!sandbox.path("pages/ringmark-keeper.1").exists());
}
