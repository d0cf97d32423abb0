"""RolX: structural roles."""
