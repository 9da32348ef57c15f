//! Finds the fenced code blocks of a Markdown page.

pub struct Block {
    /// The words after the opening fence, such as `rust` and `test_harness`.
    pub tags: Vec<String>,
    pub code: String,
}

impl Block {
    pub fn has(&self, tag: &str) -> bool {
        self.tags.iter().any(|it| it == tag)
    }
}

pub fn blocks(page: &str) -> Vec<Block> {
    let (mut lines, mut blocks) = (page.lines(), Vec::new());
    while let Some(tags) = lines.find_map(|line| line.trim_start().strip_prefix("```")) {
        let code = lines.by_ref().take_while(|line| line.trim() != "```");
        blocks.push(Block {
            tags: tags.split(',').map(|tag| tag.trim().to_owned()).collect(),
            code: code.flat_map(|line| [line, "\n"]).collect(),
        });
    }
    blocks
}
