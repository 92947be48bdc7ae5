//! The grammar that subjects and workloads share: `kind:key=value,key=value`.

/// A spelling taken apart, with no knowledge of what its kind accepts. So it also reads one that
/// another build has stored.
#[derive(Clone, Copy, Debug)]
pub struct Spelling<'a> {
    pub kind: &'a str,
    /// All that follows the colon.
    pub rest: &'a str,
}

impl<'a> Spelling<'a> {
    pub fn parse(text: &'a str) -> Self {
        let (kind, rest) = text.split_once(':').unwrap_or((text, ""));
        Self { kind, rest }
    }

    /// Each `key=value` as it is written.
    pub fn items(self) -> impl Iterator<Item = &'a str> {
        items(self.rest)
    }

    /// Each key that has a value, and that value as it is written.
    pub fn parameters(self) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.items().filter_map(|item| item.split_once('='))
    }
}

/// Splits at the commas outside double quotes.
pub fn items(text: &str) -> impl Iterator<Item = &str> {
    let mut quoted = false;
    text.split(move |character| {
        quoted ^= character == '"';
        character == ',' && !quoted
    })
    .map(str::trim)
    .filter(|item| !item.is_empty())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_quoted_value_keeps_its_commas_and_signs() {
        let spelling = super::Spelling::parse(r#"http:path="/a:b?c=1,d=2",conns=4"#);
        assert_eq!(spelling.kind, "http");
        assert_eq!(
            Vec::from_iter(spelling.parameters()),
            [("path", r#""/a:b?c=1,d=2""#), ("conns", "4")]
        );
    }
}
