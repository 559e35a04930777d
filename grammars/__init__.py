"""The Lark grammar of the .ppa language."""
