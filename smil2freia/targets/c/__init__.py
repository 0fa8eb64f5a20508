"""The target `freia`: plain C that calls FREIA. The other native targets build on its printer."""
