//! Turns declarations into the tables that `crates/l0/src/tracer/api.rs` describes.

use super::header::{Declaration, Header, Member};
use anyhow::{Context, Result, bail};
use std::collections::HashMap;
use std::fmt::Write;

pub(super) struct Tables {
    pub(super) rust: String,
    /// C that compiles only if every size and offset in `rust` is right.
    pub(super) layout_checks: String,
}

/// A value's variant of `Type`, and its layout on a 64-bit machine.
#[derive(Clone)]
struct Type {
    variant: String,
    size: usize,
    align: usize,
}

impl Type {
    fn scalar(variant: impl Into<String>, size: usize) -> Self {
        Self { variant: variant.into(), size, align: size }
    }
}

struct Generator<'a> {
    header: &'a Header,
    types: HashMap<String, Type>,
    tables: Tables,
}

pub(super) fn generate(header: &Header, digest: &str) -> Result<Tables> {
    let scalars = [
        ("ze_bool_t", "Bool", 1),
        ("char", "Char", 1),
        ("uint8_t", "U8", 1),
        ("float", "F32", 4),
        ("void*", "Address", 8),
        ("uint32_t", "U32", 4),
        ("uint64_t", "U64", 8),
        ("size_t", "U64", 8),
        ("int", "I32", 4),
        ("int32_t", "I32", 4),
        ("int64_t", "I64", 8),
    ];
    let types = scalars.map(|(name, variant, size)| (name.into(), Type::scalar(variant, size)));
    let rust = format!(
        "// Written by `cargo xtask codegen` from ze_api.h {}. Do not edit.\n\
         // That header is Copyright (C) Intel Corporation, under the MIT licence.\n\
         // SHA-256 of the headers that were read: {digest}\n",
        header.version
    );
    let layout_checks = "#include <stddef.h>\n".into();
    let mut generator =
        Generator { header, types: types.into(), tables: Tables { rust, layout_checks } };
    generator.enums()?;
    generator.structs()?;
    generator.functions()?;
    Ok(generator.tables)
}

impl Generator<'_> {
    fn enums(&mut self) -> Result<()> {
        let out = &mut self.tables.rust;
        for (constant, name) in [("RESULTS", "ze_result_t"), ("STYPES", "ze_structure_type_t")] {
            let place = self.header.enums.iter().position(|it| it.name == name).context(name)?;
            writeln!(out, "pub(super) const {constant}: u16 = {place};")?;
        }
        writeln!(out, "pub(super) static ENUMS: &[&[(u32, &str)]] = &[")?;
        for (place, declared) in self.header.enums.iter().enumerate() {
            let values =
                declared.values.iter().map(|it| format!("({:#x},{:?})", it.value, it.name));
            writeln!(out, "&[{}],", values.collect::<Vec<_>>().join(","))?;
            self.types.insert(declared.name.clone(), Type::scalar(format!("Enum({place})"), 4));
            if let Some(stem) = declared.name.strip_suffix("_flag_t") {
                let flags = Type::scalar(format!("Flags({place})"), 4);
                self.types.insert(format!("{stem}_flags_t"), flags);
            }
        }
        Ok(writeln!(out, "];")?)
    }

    fn structs(&mut self) -> Result<()> {
        writeln!(self.tables.rust, "pub(super) static STRUCTS: &[Struct] = &[")?;
        for (place, Declaration { name, members }) in self.header.structs.iter().enumerate() {
            let (mut size, mut align, mut fields) = (0_usize, 1, Vec::new());
            for member in members {
                let kind = self.type_of(member, member.stars).context(name.clone())?;
                let (field, length) = (&member.name, member.length.unwrap_or(1));
                let offset = size.next_multiple_of(kind.align);
                fields.push(format!("m({field:?},{},{offset},{length})", kind.variant));
                self.check(&format!("offsetof({name}, {field}) == {offset}"));
                (size, align) = (offset + kind.size * length, align.max(kind.align));
            }
            size = size.next_multiple_of(align);
            self.check(&format!("sizeof({name}) == {size}"));
            let (stypes, fields) = (self.stypes_of(name), fields.join(","));
            writeln!(self.tables.rust, "s({name:?},{size},&{stypes:?},&[{fields}]),")?;
            let variant = format!("Nested({place})");
            self.types.insert(name.clone(), Type { variant, size, align });
        }
        Ok(writeln!(self.tables.rust, "];")?)
    }

    fn check(&mut self, condition: &str) {
        self.tables.layout_checks += &format!("_Static_assert({condition}, \"layout\");\n");
    }

    /// Each `stype` names its structure in its comment.
    fn stypes_of(&self, name: &str) -> Vec<u32> {
        let stypes = self.header.enums.iter().filter(|it| it.name == "ze_structure_type_t");
        let values = stypes.flat_map(|it| &it.values);
        let named = |comment: &str| {
            comment.strip_prefix("::")?.split(['.', ' ']).next().map(|it| it == name)
        };
        values.filter(|it| named(&it.comment) == Some(true)).map(|it| it.value).collect()
    }

    fn functions(&mut self) -> Result<()> {
        writeln!(self.tables.rust, "pub(super) static FUNCTIONS: &[(&str, &[Param])] = &[")?;
        for function in &self.header.functions {
            let params = function.members.iter().map(|param| {
                let (kind, access) = self.param(function, param).context(function.name.clone())?;
                Ok(format!("p(\"*{}\",{kind},{access})", param.name))
            });
            let params = params.collect::<Result<Vec<_>>>()?.join(",");
            writeln!(self.tables.rust, "({:?},&[{params}]),", function.name)?;
        }
        Ok(writeln!(self.tables.rust, "];")?)
    }

    /// The `Type` and `Access` of a parameter. What is not sure to be in host memory, and of known
    /// length, is only an address.
    fn param(&self, function: &Declaration, param: &Member) -> Result<(String, String)> {
        if param.stars == 0 {
            return Ok((self.type_of(param, 0)?.variant, "Direct".into()));
        }
        let place = |name: &str| function.members.iter().position(|other| other.name == name);
        let is_input = param.comment.starts_with("[in]");
        let count = match (param.base.as_str(), param.stars, range(param)) {
            _ if is_read_by_the_device(function, param) => None,
            (_, _, Some(count)) => match count.strip_prefix('*') {
                Some(pointer) => place(pointer).map(|place| format!("Pointee({place})")),
                None => place(count).map(|place| format!("Argument({place})")),
            },
            ("void", 1, _) if param.name == "pArgValue" => {
                place("argSize").map(|place| format!("Argument({place})"))
            }
            ("char", 1, _) if !is_input => place("pSize").map(|place| format!("Pointee({place})")),
            ("void" | "uint8_t", 1, _) | ("char", 2, _) => None,
            ("char", 1, _) => return Ok(("Text".into(), "Direct".into())),
            _ => Some("One".into()),
        };
        let Some(count) = count else { return Ok(("Address".into(), "Direct".into())) };
        let kind = match (param.base.as_str(), param.stars) {
            ("void", 1) => "U8".into(),
            // Only the driver knows how long it keeps the strings that it hands out.
            (_, 2) => "Address".into(),
            _ => self.type_of(param, 0)?.variant,
        };
        Ok((kind, format!("{}({count})", if is_input { "In" } else { "Out" })))
    }

    fn type_of(&self, member: &Member, stars: usize) -> Result<Type> {
        let aliased = || self.types.get(self.header.aliases.get(&member.base)?);
        Ok(match self.types.get(&member.base).or_else(aliased) {
            _ if stars == 1 && member.base == "char" && member.is_const => Type::scalar("Text", 8),
            _ if stars > 0 => Type::scalar("Address", 8),
            Some(known) => known.clone(),
            None if member.base.ends_with("_handle_t") => Type::scalar("Address", 8),
            None if member.base.ends_with("_flags_t") => Type::scalar("U32", 4),
            None => bail!("`{}` is of the unknown type `{}`", member.name, member.base),
        })
    }
}

/// The `count` of `[range(0, count)]`.
fn range(param: &Member) -> Option<&str> {
    Some(param.comment.split_once("[range(0, ")?.1.split_once(')')?.0)
}

/// Appended commands run later, and take some arguments from memory that may be the device's.
fn is_read_by_the_device(function: &Declaration, param: &Member) -> bool {
    function.name.starts_with("zeCommandListAppend")
        && (param.name.ends_with("Buffer") || !param.comment.starts_with("[in]"))
}
