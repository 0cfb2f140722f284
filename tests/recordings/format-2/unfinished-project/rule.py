def decide(state, question):
    return "A"
