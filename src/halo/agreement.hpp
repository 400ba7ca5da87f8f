#pragma once

// The steps of a plan's set-up that check the caller's fields, and compare them between the ranks.

#include "core/group.hpp"
#include "halo/domain.hpp"

#include <halolink/layout.hpp>
#include <halolink/options.hpp>

#include <memory>
#include <string>
#include <vector>

namespace halolink::halo {

/// Throws if the plan is to be for device arrays, and there is no GPU.
void require_memory(const char* caller, const Domain& domain, Memory memory);

/// Throws, with the field's `name`, if the layout is of another domain or contradicts itself.
Field field_of(const char* caller, const std::string& name,
               const std::shared_ptr<const Domain>& domain, const Layout& layout);

// What all ranks must say alike.

AgreedValue identity_of(const Domain& domain, const std::string& name);
void add_agreed_elements(const Field& field, const std::string& name,
                         std::vector<AgreedValue>& values);
void add_agreed_nodes(const Field& field, const std::string& name, int axes,
                      std::vector<AgreedValue>& values);
/// It includes the nodes.
void add_agreed_ghosts(const Field& field, const std::string& name, int axes,
                       std::vector<AgreedValue>& values);

/// Collective. Messages take their order of dimensions from the first rank that owns anything.
void agree_on_order(const Domain& domain, Fields& fields);

}  // namespace halolink::halo
