//! Reads the declarations of `ze_api.h`. That header is itself generated, with one member,
//! enumerator or parameter on a line, so this is no C parser.

use anyhow::{Context, Result};
use std::collections::HashMap;

#[derive(Default)]
pub(super) struct Header {
    pub(super) version: String,
    pub(super) enums: Vec<Enum>,
    pub(super) structs: Vec<Declaration>,
    pub(super) functions: Vec<Declaration>,
    /// Other names for types, and for pointers to functions `void*`.
    pub(super) aliases: HashMap<String, String>,
    /// The macros that are plain numbers, such as the lengths of arrays.
    numbers: HashMap<String, usize>,
}

pub(super) struct Enum {
    pub(super) name: String,
    pub(super) values: Vec<Enumerator>,
}

pub(super) struct Enumerator {
    pub(super) name: String,
    pub(super) value: u32,
    pub(super) comment: String,
}

/// A structure or a function.
pub(super) struct Declaration {
    pub(super) name: String,
    pub(super) members: Vec<Member>,
}

/// A member of a structure, or a parameter.
pub(super) struct Member {
    pub(super) name: String,
    /// Its type, without `const` and stars.
    pub(super) base: String,
    pub(super) is_const: bool,
    pub(super) stars: usize,
    pub(super) length: Option<usize>,
    /// Starts with annotations such as `[in][optional][range(0, count)]`.
    pub(super) comment: String,
}

impl Header {
    pub(super) fn parse(text: &str) -> Result<Self> {
        let mut header = Self::default();
        let mut lines = text.lines().map(str::trim);
        while let Some(line) = lines.next() {
            if let Some(version) = line.strip_prefix("* @version ") {
                header.version = version.into();
            } else if let ["#define", name, value] = line.split_whitespace().collect::<Vec<_>>()[..]
            {
                header.numbers.extend(value.parse().map(|value| (name.into(), value)));
            } else if let Some(name) = line.strip_prefix("typedef enum _") {
                let values = body(&mut lines)
                    .into_iter()
                    .filter(|(code, _)| !code.contains("_FORCE_UINT32"))
                    .map(|(code, comment)| enumerator(code, comment).context(code.to_owned()));
                header
                    .enums
                    .push(Enum { name: name.into(), values: values.collect::<Result<_>>()? });
            } else if let Some(name) = line.strip_prefix("typedef struct _") {
                let is_for_tracing = name.ends_with("_params_t") || name.ends_with("callbacks_t");
                if !name.ends_with(';') && !is_for_tracing {
                    header.structs.push(header.declaration(name, &mut lines)?);
                }
            } else if let Some(pointer) = line.strip_prefix("typedef void (") {
                let name = pointer.split(['*', ')']).nth(1).context(line.to_owned())?;
                header.aliases.insert(name.into(), "void*".into());
            } else if let ["typedef", base, name] =
                line.split([' ', ';']).filter(|it| !it.is_empty()).collect::<Vec<_>>()[..]
            {
                header.aliases.insert(name.into(), base.into());
            } else if line.starts_with("ZE_APIEXPORT ") && line.ends_with(" ZE_APICALL") {
                let name = lines.next().and_then(|line| line.strip_suffix('('));
                header
                    .functions
                    .push(header.declaration(name.context(line.to_owned())?, &mut lines)?);
            }
        }
        anyhow::ensure!(!header.functions.is_empty(), "it declares no Level Zero function");
        Ok(header)
    }

    /// Adds the functions of the runtime's API, which only the tracing layer's header describes: by
    /// a structure of pointers to their arguments.
    pub(super) fn add_runtime(&mut self, tracing: &str) -> Result<()> {
        let mut lines = tracing.lines().map(str::trim);
        while let Some(line) = lines.next() {
            let stem = line
                .strip_prefix("typedef struct _zer_")
                .and_then(|it| it.strip_suffix("_params_t"));
            let Some(stem) = stem else { continue };
            let words = stem.split('_').map(|word| word[..1].to_uppercase() + &word[1..]);
            let mut function =
                self.declaration(&format!("zer{}", words.collect::<String>()), &mut lines)?;
            for member in &mut function.members {
                (member.name, member.stars) = (member.name[1..].into(), member.stars - 1);
            }
            self.functions.push(function);
        }
        Ok(())
    }

    fn declaration<'a>(
        &self,
        name: &str,
        lines: &mut impl Iterator<Item = &'a str>,
    ) -> Result<Declaration> {
        let members =
            body(lines).into_iter().filter(|(code, _)| *code != "void").map(|(code, comment)| {
                self.member(code, comment)
                    .with_context(|| format!("cannot read `{code}` in {name}"))
            });
        Ok(Declaration { name: name.into(), members: members.collect::<Result<_>>()? })
    }

    fn member(&self, code: &str, comment: &str) -> Option<Member> {
        let (code, length) = match code.strip_suffix(']').and_then(|code| code.split_once('[')) {
            Some((code, length)) => {
                (code, Some(length.parse().ok().or(self.numbers.get(length).copied())?))
            }
            None => (code, None),
        };
        let code = code.replace("unsigned int", "uint32_t");
        let mut words = code.split([' ', '*']).filter(|word| !["", "const"].contains(word));
        Some(Member {
            base: words.next()?.into(),
            name: words.next()?.into(),
            is_const: code.starts_with("const "),
            stars: code.matches('*').count(),
            length,
            comment: comment.into(),
        })
    }
}

/// The code and the comment of each line, up to the end of a declaration.
fn body<'a>(lines: &mut impl Iterator<Item = &'a str>) -> Vec<(&'a str, &'a str)> {
    lines
        .take_while(|line| !line.starts_with(['}', ')']))
        .map(|line| line.split_once("///<").unwrap_or((line, "")))
        .map(|(code, comment)| (code.trim_end_matches([' ', ',', ';', '{']), comment.trim()))
        .filter(|(code, _)| !code.is_empty() && !code.starts_with('#'))
        .collect()
}

fn enumerator(code: &str, comment: &str) -> Option<Enumerator> {
    let (name, value) = code.split_once(" = ")?;
    let number = |text: &str| match text.trim().strip_prefix("0x") {
        Some(hex) => u32::from_str_radix(hex, 16).ok(),
        None => text.trim().parse().ok(),
    };
    let value = match value.strip_suffix(')').and_then(|call| call.split_once('(')) {
        Some(("ZE_BIT", bit)) => 1_u32.checked_shl(number(bit)?)?,
        Some(("ZE_MAKE_VERSION", parts)) => {
            let (major, minor) = parts.split_once(',')?;
            number(major)? << 16 | number(minor)?
        }
        _ => number(value)?,
    };
    Some(Enumerator { name: name.into(), value, comment: comment.into() })
}
