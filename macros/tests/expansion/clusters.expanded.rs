impl Clusters {
    #[allow(
        clippy::ptr_arg,
        clippy::ref_option,
        clippy::trivially_copy_pass_by_ref,
        clippy::unused_async,
        clippy::unused_self
    )]
    async fn create(
        &self,
        spec: &ClusterSpec,
        cx: &Cx<Cluster>,
    ) -> Result<ClusterId, Error> {
        self.api.create(spec, cx.request_key()).await
    }
    #[allow(
        clippy::ptr_arg,
        clippy::ref_option,
        clippy::trivially_copy_pass_by_ref,
        clippy::unused_async,
        clippy::unused_self
    )]
    async fn read(&self, id: &ClusterId) -> Result<Status<Cluster>, Error> {
        self.api.get(id).await.map(Cluster::into_status)
    }
    #[allow(
        clippy::ptr_arg,
        clippy::ref_option,
        clippy::trivially_copy_pass_by_ref,
        clippy::unused_async,
        clippy::unused_self
    )]
    async fn update(&self, id: &ClusterId, spec: &ClusterSpec) -> Result<(), Error> {
        self.api.resize(id, spec.size).await
    }
    #[allow(
        clippy::ptr_arg,
        clippy::ref_option,
        clippy::trivially_copy_pass_by_ref,
        clippy::unused_async,
        clippy::unused_self
    )]
    async fn delete(&self, id: &ClusterId) -> Result<(), Error> {
        self.api.delete(id).await
    }
    #[allow(
        clippy::ptr_arg,
        clippy::ref_option,
        clippy::trivially_copy_pass_by_ref,
        clippy::unused_async,
        clippy::unused_self
    )]
    fn settled(spec: &ClusterSpec, seen: &Cluster) -> bool {
        spec.size == seen.size
    }
}
impl ::crudline::__private::HasShareableFields for Clusters {}
#[automatically_derived]
impl ::crudline::Resource for Clusters {
    const NAME: &'static ::core::primitive::str = "Clusters";
    type Id = ClusterId;
    type Spec = ClusterSpec;
    type State = Cluster;
    const SETTINGS: ::crudline::Settings = {
        use ::crudline::__private::PlainStruct as _;
        ::crudline::__private::only_on_impl(&Self::__CRUDLINE_SETTINGS);
        ::crudline::Settings::new()
            .with_timeout(
                ::crudline::Op::Create,
                ::core::time::Duration::new(1200u64, 0u32),
            )
            .with_timeout(
                ::crudline::Op::Update,
                ::core::time::Duration::new(1200u64, 0u32),
            )
            .with_timeout(
                ::crudline::Op::Delete,
                ::core::time::Duration::new(600u64, 0u32),
            )
            .with_confirm(2u32)
    };
    const CAPABILITIES: ::crudline::Capabilities = ::crudline::Capabilities::new()
        .update();
    fn create(
        &self,
        spec: &Self::Spec,
        cx: &::crudline::Cx<Self::State>,
    ) -> impl ::core::future::Future<
        Output = ::core::result::Result<
            ::crudline::Accepted<Self::Id, Self::State>,
            ::crudline::Error,
        >,
    > + ::core::marker::Send {
        ::crudline::__private::adapt(
            Self::create(self, spec, cx),
            ::crudline::__private::reply::create::<
                Self::Id,
                Self::State,
                _,
                ::crudline::__private::AsId,
                false,
                true,
            >,
            ::crudline::__private::classify,
        )
    }
    fn read(
        &self,
        id: &Self::Id,
        cx: &::crudline::Cx<Self::State>,
    ) -> impl ::core::future::Future<
        Output = ::core::result::Result<
            ::crudline::Status<Self::State>,
            ::crudline::Error,
        >,
    > + ::core::marker::Send {
        ::crudline::__private::adapt(
            Self::read(self, id),
            ::crudline::__private::reply::read::<Self::State, _>,
            ::crudline::__private::classify,
        )
    }
    fn update(
        &self,
        id: &Self::Id,
        spec: &Self::Spec,
        cx: &::crudline::Cx<Self::State>,
    ) -> impl ::core::future::Future<
        Output = ::core::result::Result<
            ::crudline::Updated<Self::Id, Self::State>,
            ::crudline::Error,
        >,
    > + ::core::marker::Send {
        ::crudline::__private::adapt(
            Self::update(self, id, spec),
            ::crudline::__private::reply::update::<
                Self::Id,
                Self::State,
                _,
                _,
                false,
                true,
            >,
            ::crudline::__private::classify,
        )
    }
    fn delete(
        &self,
        id: &Self::Id,
        spec: ::core::option::Option<&Self::Spec>,
        cx: &::crudline::Cx<Self::State>,
    ) -> impl ::core::future::Future<
        Output = ::core::result::Result<::crudline::Deleted, ::crudline::Error>,
    > + ::core::marker::Send {
        ::crudline::__private::adapt(
            Self::delete(self, id),
            ::crudline::__private::reply::delete::<_, false>,
            ::crudline::__private::classify,
        )
    }
    fn settled(&self, spec: &Self::Spec, seen: &Self::State) -> ::core::primitive::bool {
        Self::settled(spec, seen)
    }
    fn states_equal(
        one: &Self::State,
        other: &Self::State,
    ) -> ::core::option::Option<::core::primitive::bool> {
        ::crudline::__private::Pair(one, other).equal()
    }
    fn schemas() -> ::core::option::Option<
        ::crudline::host::Schemas<Self::Spec, Self::State>,
    > {
        use ::crudline::__private::schemas::*;
        (&Types::<Self::Spec, Self::State>::NEW).schemas()
    }
}
impl ::crudline::__private::HasHandlers for Clusters {}
