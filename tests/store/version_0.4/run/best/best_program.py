# EVOLVE-BLOCK-START
def guess():
    value = 20
    return value
# EVOLVE-BLOCK-END


def solve():
    return guess()
