//! A user's model as a posterior: checked, and given the samplers that its config asks for.

use super::conditional::Conditional;
use super::definition::Definition;
use super::target::Density;
use crate::data::Rows;
use crate::error::did_you_mean;
use crate::model::posterior::Posterior;
use crate::model::predictive::Predictive;
use crate::sampler::{
    Block, BlockSpec, Blockwise, Kernel, Method, Moves, Update, check_proper, standard_kernel,
};
use crate::{Error, Result};

impl Density {
    /// Compiles the model for `rows`, and checks that its density can be sampled.
    pub fn new(definition: Definition, rows: &Rows) -> Result<Self> {
        let mut density = Self::compile(definition, rows)?;
        density.anchor = density.find_anchor()?;
        density.check_near_anchor()?;
        density.check_edges()?;
        Ok(density)
    }

    fn block(&self, spec: &BlockSpec, key: &str) -> Result<Block<'_>> {
        let names = &self.definition.names;
        let coordinate = |name: &String| {
            names.iter().position(|known| known == name).ok_or_else(|| {
                let help = match did_you_mean(name, names.iter().map(String::as_str)) {
                    Some(guess) => guess,
                    None => format!("the parameters are {}", names.join(", ")),
                };
                let error = Error::input(format!("`{name}` is not a parameter"));
                error.for_key(format!("{key}.parameters")).with_help(help)
            })
        };
        let coordinates = spec.parameters.iter().map(coordinate).collect::<Result<Vec<_>>>()?;
        if coordinates.is_empty()
            || (1..coordinates.len()).any(|at| coordinates[..at].contains(&coordinates[at]))
        {
            let error = Error::input("a block names one or more parameters, each of them once");
            return Err(error.for_key(format!("{key}.parameters")));
        }
        let update = match (spec.method, &spec.draw, &coordinates[..]) {
            (Method::Gibbs | Method::Auto, Some(text), &[coordinate]) if spec.proposal.is_none() => {
                let conditional = Conditional::new(self, coordinate, text, format!("{key}.draw"))?;
                Update::Draw(Box::new(move |point, rng| conditional.update(point, rng)))
            }
            (Method::Gibbs, ..) | (_, Some(_), _) => {
                let message = "a Gibbs block has one parameter, method = \"gibbs\", a draw and no proposal";
                let help =
                    "give each parameter a block with its full conditional, such as draw = \"beta(a, b)\"";
                return Err(Error::input(message).for_key(key).with_help(help));
            }
            _ => Update::new(spec.method, spec.proposal.as_ref(), coordinates.len(), Some(self), key)?,
        };
        Ok(Block { name: spec.parameters.join(", "), coordinates, update })
    }
}

impl Predictive for Density {}

impl Posterior for Density {
    fn title(&self) -> String {
        let names = &self.definition.names;
        if names.len() <= 6 {
            format!("density of {}", names.join(", "))
        } else {
            format!("density of {} parameters", names.len())
        }
    }

    fn kernel(&self, moves: &Moves) -> Result<Box<dyn Kernel + '_>> {
        check_proper(self)?;
        if moves.blocks.is_empty() && moves.method == Method::Gibbs {
            let error = Error::input("`gibbs` needs the full conditionals").for_key("sampler.method");
            return Err(error.with_help("give each parameter a [[sampler.block]] with a draw, or use `auto`"));
        }
        if moves.blocks.is_empty() {
            return standard_kernel(self, Some(self), moves);
        }
        if moves.proposal.is_some() || ![Method::Auto, Method::Gibbs].contains(&moves.method) {
            let error = Error::input("with blocks, each block has its own method and proposal");
            let key = if moves.proposal.is_some() { "sampler.proposal" } else { "sampler.method" };
            return Err(error.for_key(key).with_help("move this into a [[sampler.block]]"));
        }
        let block = |(index, spec)| self.block(spec, &format!("sampler.block[{index}]"));
        let blocks = moves.blocks.iter().enumerate().map(block).collect::<Result<_>>()?;
        let in_block = |name: &&String| moves.blocks.iter().any(|block| block.parameters.contains(name));
        if let Some(name) = self.definition.names.iter().find(|name| !in_block(name)) {
            let error = Error::input(format!("`{name}` is in no block, so it would never move"));
            return Err(error
                .for_key("sampler.block")
                .with_help("add it to a block, or give it one of its own"));
        }
        Ok(Box::new(Blockwise::new(self, blocks)))
    }
}
