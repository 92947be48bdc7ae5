//! `ringmark completions` and `ringmark man`: help for the shell, made from the command line's definition.

use std::path::PathBuf;

use anyhow::Result;
use clap::{Command, CommandFactory};
use clap_complete::Shell;
use clap_mangen::Man;

use super::Cli;
use crate::exit::{Exit, wrong_call};
use crate::terminal;

#[derive(clap::Args)]
pub struct CompletionsArgs {
    #[arg(ignore_case = true)]
    shell: Shell,
}

#[derive(clap::Args)]
pub struct ManArgs {
    /// A folder for ringmark.1 and one page for each command [default: ringmark.1 on standard output]
    #[arg(short, long, value_name = "DIR")]
    out: Option<PathBuf>,
}

/// The command line without the commands that only ringmark itself calls.
fn public() -> Command {
    let whole = Cli::command();
    Command::new("ringmark")
        .version(env!("CARGO_PKG_VERSION"))
        .about(whole.get_about().cloned().unwrap_or_default())
        .after_help(super::EXIT_CODES)
        .args(whole.get_arguments())
        .subcommands(
            whole
                .get_subcommands()
                .filter(|command| !command.is_hide_set()),
        )
        .disable_help_subcommand(true)
}

pub fn completions(CompletionsArgs { shell }: CompletionsArgs) -> Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut public(), "ringmark", &mut script);
    terminal::print(&String::from_utf8(script)?).map(|()| Exit::Fine)
}

pub fn man(ManArgs { out }: ManArgs) -> Result<Exit> {
    if let Some(folder) = out {
        write_pages(&folder).map_err(|error| {
            wrong_call(format!(
                "cannot write pages in {}: {error}",
                folder.display()
            ))
        })?;
    } else {
        let mut page = Vec::new();
        Man::new(public()).render(&mut page)?;
        terminal::print(&String::from_utf8(page)?)?;
    }
    Ok(Exit::Fine)
}

/// The library writes over files in place, so it gets a folder of its own first.
fn write_pages(folder: &std::path::Path) -> std::io::Result<()> {
    std::fs::create_dir_all(folder)?;
    let drafts = tempfile::tempdir_in(folder)?;
    clap_mangen::generate_to(public(), &drafts)?;
    std::fs::read_dir(&drafts)?.try_for_each(|page| {
        let page = page?;
        crate::sys::file::replace(&folder.join(page.file_name()), &std::fs::read(page.path())?)
    })
}
