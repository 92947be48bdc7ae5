//! The soak passes a sound queue, and notices one that loses bytes or grows.

use std::env;
use std::process::{Command, Stdio};
use std::time::Duration;

use ringmark_conformance::{Soak, Subject};

use crate::queue::{Broken, Flaw};

const PLANT_VARIABLE: &str = "RINGMARK_SOAK_PLANT";

const PLANTS: [(Option<Flaw>, &str); 4] = [
    (None, "MiB verified"),
    (Some(Flaw::LeaksBuffers), "no growth"),
    (Some(Flaw::LeaksAnAcceptedDescriptor), "no growth"),
    (Some(Flaw::ForgetsRestoredBytes), "Fail("),
];

#[test]
fn each_flaw_fails_the_soak() {
    // A soak measures its whole process, and ends it on a failure.
    if let Ok(plant) = env::var(PLANT_VARIABLE) {
        let flaw = PLANTS[plant.parse::<usize>().unwrap()].0;
        let subject = Subject::custom("planted", move || Broken::open(true, flaw));
        let soak = Soak {
            time: Duration::from_millis(500),
            cpu_share: 1.0,
            seed: 1,
        };
        return println!("{}", soak.run(&subject));
    }
    for (plant, (flaw, words)) in PLANTS.into_iter().enumerate() {
        let mut command = Command::new(env::current_exe().unwrap());
        command.args(["--exact", "soak::each_flaw_fails_the_soak", "--nocapture"]);
        command
            .env(PLANT_VARIABLE, plant.to_string())
            .stdout(Stdio::piped());
        let output = Soak::start_process(&mut command)
            .unwrap()
            .wait_with_output()
            .unwrap();
        let printed = String::from_utf8_lossy(&output.stdout);
        assert!(
            output.status.success() == flaw.is_none() && printed.contains(words),
            "{flaw:?}: {printed}"
        );
    }
}
