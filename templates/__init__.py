"""The Jinja templates, installed as `rulebook.templates`."""
