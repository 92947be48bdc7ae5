//! Every relative link in the README, the changelog and `docs/` leads to a file, and to a heading in it.

use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

struct Page {
    links: Vec<String>,
    anchors: Vec<String>,
}

impl Page {
    fn read(path: &Path) -> Self {
        let text = fs::read_to_string(path).unwrap();
        let (mut links, mut anchors, mut words) = (Vec::new(), Vec::new(), String::new());
        for event in Parser::new_ext(&text, Options::ENABLE_TABLES) {
            match event {
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    links.push(dest_url.into_string());
                }
                Event::Start(Tag::Heading { .. }) => words.clear(),
                Event::Text(text) | Event::Code(text) => words += &text,
                Event::End(TagEnd::Heading(_)) => anchors.push(anchor(&words, &anchors)),
                _ => {}
            }
        }
        Self { links, anchors }
    }
}

/// As GitHub makes it: a heading that repeats an earlier one gets a number.
fn anchor(heading: &str, earlier: &[String]) -> String {
    let mut plain = heading.to_lowercase().replace(' ', "-");
    plain.retain(|letter| letter.is_alphanumeric() || "-_".contains(letter));
    let numbered = (1..).map(|number| format!("{plain}-{number}"));
    let mut candidates = [plain.clone()].into_iter().chain(numbered);
    candidates.find(|it| !earlier.contains(it)).unwrap()
}

fn resolves(link: &str, from: &Path) -> bool {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let target = match file {
        "" => from.to_owned(),
        _ => from.with_file_name(file),
    };
    let has_anchor = || Page::read(&target).anchors.iter().any(|it| it == anchor);
    target.exists() && (anchor.is_empty() || is_markdown(&target) && has_anchor())
}

fn is_markdown(path: &Path) -> bool {
    path.extension().is_some_and(|it| it == "md")
}

fn broken_links(page: &Path) -> Vec<String> {
    let mut links = Page::read(page).links;
    links.retain(|link| !link.contains("://") && !resolves(link, page));
    links
}

#[test]
fn every_link_of_the_docs_resolves() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let docs = root.join("docs").read_dir().unwrap();
    let docs = docs.map(|entry| entry.unwrap().path());
    let mut pages: Vec<PathBuf> = docs.filter(|path| is_markdown(path)).collect();
    assert!(!pages.is_empty());
    pages.extend(["README.md", "CHANGELOG.md"].map(|name| root.join(name)));

    let mut broken = Vec::new();
    for page in &pages {
        let links = broken_links(page).into_iter();
        broken.extend(links.map(|link| format!("{}: {link}", page.display())));
    }
    assert!(broken.is_empty(), "broken links:\n{}", broken.join("\n"));
}

#[test]
fn a_missing_file_or_heading_is_found() {
    let folder = tempfile::tempdir().unwrap();
    let [page, other] = ["page.md", "other.md"].map(|name| folder.path().join(name));
    let headings = "# `--json`, io_uring's way\n# Twice\n# Twice\n```\n# Code\n```\n";
    fs::write(other, headings).unwrap();
    let good = "[a](other.md#--json-io_urings-way) [b](other.md#twice-1) [c](#own) [d](https://example.com)";
    let bad = "[e](gone.md) ![f](gone.svg) [g](#twice) [h](other.md#code)";
    fs::write(&page, format!("# Own\n{good} {bad}")).unwrap();
    assert_eq!(
        broken_links(&page),
        ["gone.md", "gone.svg", "#twice", "other.md#code"]
    );
}
