"""The typed, frozen form of the YAML files under workflow/."""
