"""A delete is never written down, so the key comes back after a kill."""


def test_a_synced_delete_survives_a_kill(store, reopen):
    store.put("gone", "1")
    store.put("kept", "2")
    store.sync()
    store.delete("gone")
    store.sync()
    assert reopen().scan("", 9) == [("kept", "2")]
