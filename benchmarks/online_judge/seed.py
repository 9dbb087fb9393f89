# EVOLVE-BLOCK-START
def main():
    """Take the largest coin that fits, again and again."""
    amount, coins = int(input().split()[1]), 0
    for value in sorted(map(int, input().split()), reverse=True):
        coins, amount = coins + amount // value, amount % value
    print("impossible" if amount else coins)


main()
# EVOLVE-BLOCK-END
