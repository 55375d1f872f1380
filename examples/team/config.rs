//! Reads `agents.yaml`. Every complaint says where in the file it arose.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use serde_saphyr::Spanned;
use tool_sdk::Limits;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Team {
    pub serve: Spanned<String>,
    pub agents: BTreeMap<String, Member>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Member {
    pub model: Spanned<String>,
    /// The model that takes over when the first cannot answer.
    pub fallback: Option<Spanned<String>>,
    pub description: String,
    #[serde(default)]
    pub instructions: String,
    #[serde(default)]
    pub delegates: Vec<Spanned<String>>,
    #[serde(default)]
    pub mcp: Vec<Spanned<Server>>,
    /// The limit that is set most often, so it may stand outside `limits`.
    pub max_result_images: Option<usize>,
    #[serde(default)]
    pub limits: Limits,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Server {
    pub command: Option<Vec<String>>,
    /// Variables for the command. One without a value is passed on from this process.
    #[serde(default)]
    pub env: BTreeMap<String, Option<String>>,
    pub url: Option<String>,
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
    #[serde(default)]
    pub prefix: String,
    #[serde(default)]
    pub searchable: bool,
    pub sequential: Option<bool>,
}

pub fn place<T>(value: &Spanned<T>) -> String {
    format!(
        "line {}, column {}",
        value.referenced.line(),
        value.referenced.column()
    )
}

impl Team {
    pub fn load(path: &Path) -> Result<Self, String> {
        let file = tool_sdk::File::from_path(path).map_err(|error| error.to_string())?;
        let text = file
            .text()
            .ok_or("it is not a text file; save it as UTF-8")?;
        serde_saphyr::from_str(&text).map_err(|error| error.to_string())
    }

    /// The agents that `serve` needs, each after those that it delegates to. The others are checked too.
    pub fn build_order(&self) -> Result<Vec<&str>, String> {
        let mut order = Vec::new();
        self.visit(&self.serve, &mut Vec::new(), &mut order)?;
        let mut checked = order.clone();
        for (name, member) in &self.agents {
            member
                .delegates
                .iter()
                .try_for_each(|delegate| self.visit(delegate, &mut vec![name], &mut checked))?;
        }
        Ok(order)
    }

    fn visit<'a>(
        &'a self,
        reference: &'a Spanned<String>,
        path: &mut Vec<&'a str>,
        order: &mut Vec<&'a str>,
    ) -> Result<(), String> {
        let name = reference.value.as_str();
        let Some(member) = self.agents.get(name) else {
            let known: Vec<&str> = self.agents.keys().map(String::as_str).collect();
            return Err(format!(
                "{}: there is no agent `{name}`; the agents are {}",
                place(reference),
                known.join(", ")
            ));
        };
        if let Some(start) = path.iter().position(|earlier| *earlier == name) {
            let circle = path[start..].join(" -> ");
            return Err(format!(
                "{}: delegation runs in a cycle ({circle} -> {name}); remove one of these delegates",
                place(reference)
            ));
        }
        if !order.contains(&name) {
            path.push(name);
            member
                .delegates
                .iter()
                .try_for_each(|delegate| self.visit(delegate, path, order))?;
            path.pop();
            order.push(name);
        }
        Ok(())
    }
}
