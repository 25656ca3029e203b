"""The Lark grammar, installed as `rulebook.grammar`."""
