# Models of the protocols, which spin checks over every interleaving. Each model's first lines
# explain its macros.

# `outcome` is `holds`, `deadlock`, or the property that must be violated. Macros follow it.
function(add_model_check model name outcome)
  add_test(NAME model.${model}.${name}
           COMMAND sh "${CMAKE_CURRENT_SOURCE_DIR}/check.sh"
                   "${CMAKE_CURRENT_SOURCE_DIR}/${model}.pml" ${outcome} ${ARGN})
  set_tests_properties(model.${model}.${name} PROPERTIES
    LABELS model SKIP_RETURN_CODE 77 TIMEOUT 300)
endfunction()

set(pair RANKS=2 CALLS=4)
add_model_check(doorbell two-ranks holds ${pair} ANY_TRAFFIC)
add_model_check(doorbell three-ranks holds RANKS=3 CALLS=4 LATEST_LANDING)
add_model_check(doorbell one-way holds ${pair} ONE_WAY)
add_model_check(doorbell without-credit no_write_while_read ${pair} ONE_WAY WITHOUT_CREDIT)
add_model_check(doorbell without-release.payload fresh_data ${pair} WITHOUT_RELEASE)
add_model_check(doorbell without-release.clear one_writer ${pair} WITHOUT_RELEASE)
add_model_check(doorbell without-first-step no_write_while_read ${pair} WITHOUT_FIRST_STEP)

set(crowded BLOCKS=3 LATER_TILES=2 SLOTS=2 STEPS=3)
set(roomier BLOCKS=2 LATER_TILES=2 SLOTS=3 STEPS=3)
add_model_check(one_kernel two-slots holds ${crowded})
add_model_check(one_kernel three-slots holds ${roomier})
add_model_check(one_kernel without-bound deadlock ${crowded} WITHOUT_BOUND)
add_model_check(one_kernel without-verdict every_tile_runs_once ${roomier} WITHOUT_VERDICT)
add_model_check(one_kernel flagged.two-slots holds ${crowded} FLAGGED)
add_model_check(one_kernel flagged.three-slots holds ${roomier} FLAGGED)
add_model_check(one_kernel without-flags fresh_data ${roomier} FLAGGED WITHOUT_FLAGS)
add_model_check(one_kernel without-clearing fresh_data ${roomier} FLAGGED WITHOUT_CLEARING)
add_model_check(one_kernel without-count deadlock ${crowded} FLAGGED WITHOUT_COUNT)
add_model_check(one_kernel without-state-poll deadlock ${roomier} FLAGGED WITHOUT_STATE_POLL)

set(outbox SLOTS=4 FIRST_CHUNKS=5 SECOND_CHUNKS=2)
add_model_check(slots two-peers holds ${outbox})
add_model_check(slots without-credit no_write_while_read ${outbox} WITHOUT_CREDIT)
add_model_check(slots without-copy-wait fresh_data ${outbox} WITHOUT_COPY_WAIT)
add_model_check(slots without-reserve deadlock ${outbox} WITHOUT_RESERVE)

add_model_check(messages rank-stops holds MESSAGES=2)
add_model_check(messages without-detach deadlock MESSAGES=2 WITHOUT_DETACH)
add_model_check(messages without-announcement deadlock MESSAGES=2 WITHOUT_ANNOUNCEMENT)
add_model_check(messages without-credit deadlock MESSAGES=2 WITHOUT_CREDIT)
add_model_check(messages without-copy-request deadlock MESSAGES=2 WITHOUT_COPY_REQUEST)
add_model_check(messages without-payload-sent deadlock MESSAGES=2 WITHOUT_PAYLOAD_SENT)
add_model_check(messages without-seen deadlock MESSAGES=2 WITHOUT_SEEN)

set(three_words WORDS=3 CALLS=4)
add_model_check(direct_reduction two-ranks holds ${three_words})
add_model_check(direct_reduction without-flags fresh_data ${three_words} WITHOUT_FLAGS)
add_model_check(direct_reduction without-clearing fresh_data ${three_words} WITHOUT_CLEARING)
add_model_check(direct_reduction without-second-inbox no_write_while_read ${three_words}
                WITHOUT_SECOND_INBOX)

add_model_check(tree_reduction three-nodes holds CALLS=4)
add_model_check(tree_reduction without-clearing fresh_data CALLS=4 WITHOUT_CLEARING)
add_model_check(tree_reduction send-first deadlock CALLS=4 SEND_FIRST)

add_model_check(proxy mixed-calls holds CALLS=3)
add_model_check(proxy shuts-down holds CALLS=3 SHUTS_DOWN)
add_model_check(proxy without-deferral messages_in_order CALLS=3 WITHOUT_DEFERRAL)
add_model_check(proxy without-clearing fresh_data CALLS=3 WITHOUT_CLEARING)
add_model_check(proxy without-release deadlock CALLS=3 SHUTS_DOWN WITHOUT_RELEASE)
add_model_check(proxy with-progress-lock deadlock CALLS=3 WITH_PROGRESS_LOCK)
