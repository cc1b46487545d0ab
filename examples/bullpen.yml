# bullpen run --config examples/bullpen.yml
project: examples
plugins:
  - ./breakout.js
  - ./round-lots.js
