//! The binary as users call it. Verdicts come from scripted workers, never from timing.
#![cfg(target_os = "linux")]

mod advise;
mod bad_input;
mod client;
mod command;
mod conform;
mod doctor;
mod echo_server;
mod endings;
mod gate;
mod gate_errors;
mod machine;
mod outside;
mod report;
mod resume;
mod run;
mod service;
mod shell;
mod support;
