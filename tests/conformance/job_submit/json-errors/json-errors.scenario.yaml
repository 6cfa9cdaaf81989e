# Recorded on Slurm 26.11.0-0rc1, Lua 5.4.
title: A failed conversion logs the parser's description of the error
steps:
  - run: sbatch --wrap true
  - log_has:
      - "error: _try_parse: JSON parsing error 0 bytes: continue"
      - "error: _try_parse: JSON parsing error 2 bytes: continue"
      - "error: _try_parse: JSON parsing error 4 bytes: continue"
      - "error: _try_parse: JSON parsing error 2 bytes: continue"
      - "error: _try_parse: JSON parsing error 6 bytes: unexpected character"
      - "error: _try_parse: JSON parsing error 6 bytes: quoted object property name expected"
      - "error: _try_parse: JSON parsing error 7 bytes: object property name separator ':' expected"
      - "error: _try_parse: JSON parsing error 15 bytes: object value separator ',' expected"
      - "error: _try_parse: JSON parsing error 5 bytes: array value separator ',' expected"
      - "error: _try_parse: JSON parsing error 4 bytes: null expected"
      - "error: _try_parse: JSON parsing error 5 bytes: boolean expected"
      - "error: _try_parse: JSON parsing error 4 bytes: invalid string sequence"
      - "error: _try_parse: JSON parsing error 40 bytes: nesting too deep"
      - "error: _try_parse: JSON parsing error 7 bytes: unexpected character"
      - "error: _try_parse: JSON parsing error 21 bytes: unexpected character"
      - "error: _try_parse: JSON parsing error 2 bytes: continue"
      - "lua: Conversion from application/json failed: Unknown or unparsable Lua type found at top of Lua stack"
      - "lua: Conversion from application/yaml failed: Unable to convert Data type"
      - "as application/json failed: Unknown or unparsable Lua type found at top of Lua stack"
      - "lua: Conversion to application/json failed: Unknown or unparsable Lua type found at top of Lua stack"
