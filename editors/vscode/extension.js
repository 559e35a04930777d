const { LanguageClient } = require("vscode-languageclient/node");

const client = new LanguageClient("ppa", { command: "ppa", args: ["lsp"] }, { documentSelector: ["ppa"] });

exports.activate = () => client.start();
exports.deactivate = () => client.stop();
