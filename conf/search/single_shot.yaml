_target_: discover.search.single_shot.SingleShot
