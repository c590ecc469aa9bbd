devices:
  bench: {model: text, baud: 9600}
