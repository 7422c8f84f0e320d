//! The handbook's names for our settings, so that messages can translate them.

/// What to suggest for an unknown key: ours for one of the handbook's, or else `otherwise`.
pub(super) fn hint(key: &str, otherwise: impl FnOnce() -> String) -> String {
    our_key(key).map_or_else(otherwise, |ours| format!("did you mean {ours}?"))
}

/// What to write in place of one of the handbook's parameters or commands.
fn our_key(key: &str) -> Option<&'static str> {
    Some(match key.to_lowercase().as_str() {
        "nepochs" => "`epochs` under [[train]]",
        "lrule" => "`rule` under [[train]]",
        "hebb" => "`rule = \"hebb\"` under [[train]]",
        "learning_rate" | "lr" | "epsilon" | "alpha" | "beta1" => "`lrate` under [[train]]",
        "beta2" | "betas" => "`absent_lrate` under [[train]]",
        "lambda" | "lambda_" => "`target` under [[train]]",
        "remove_duplicates" => "`duplicates` under [patterns.NAME]",
        "actfunction" => "`activation` under [network]",
        "linear" => "`activation = \"linear\"` under [network]",
        "lt" => "`activation = \"threshold\"` under [network]",
        "cs" => "`activation = \"sigmoid\"` under [network]",
        "st" => "`activation = \"stochastic\"` under [network]",
        "wrange" => "`init` under [network]",
        "trainmode" => "`order` under [[train]]",
        "strain" => "`order = \"sequential\"` under [[train]]",
        "ptrain" => "`order = \"permuted\"` under [[train]]",
        "tall" | "lflag" => "a [test.NAME] table",
        "ninputs" => "`inputs` under [patterns.NAME]",
        "noutputs" => "`outputs` under [patterns.NAME]",
        "npatterns" => "`count` under [patterns.NAME]",
        _ => return None,
    })
}

/// Our word for one of the handbook's values.
pub(super) fn our_word(word: &str) -> Option<&'static str> {
    Some(match word.to_lowercase().as_str() {
        "li" => "linear",
        "lt" => "threshold",
        "cs" | "logistic" => "sigmoid",
        "st" => "stochastic",
        "strain" => "sequential",
        "ptrain" | "random" | "shuffled" => "permuted",
        "pss" => "tss",
        "normal" => "gaussian",
        _ => return None,
    })
}
