[:a] <?python
  x = 1
  y = {}[x]   # error: KeyError: 1
?>
[:a] <?python
  regmn("f", "regg", print)   # error: unknown operand type 'regg'
?>
[:a] <?python
  x = = 2     # error: SyntaxError: invalid syntax
?>
